"""Writes reference.json: what each model's standard Python libraries produce.

Run it where sentence-transformers and onnxruntime are installed:

    python reference.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

EMBEDDED = [
    "Fill in a PDF form and flatten it.",
    "Créer un résumé détaillé des données, à l'aide d'Excel",
    "把这份合同翻译成英文\uff0c并生成PDF摘要。",
    "kubectl rollout undo deployment/api --to-revision=3",
    "Summarise the quarterly report. " * 80,
]
ONLY_TOKENIZED = [
    "",
    " \t\r\n ",
    "e\u0301 vs \u00e9; İstanbul ŒUVRE Straße ΟΔΟΣ Ångström",
    "Tiếng Việt có dấu",
    "한국어 텍스트와 日本語のガイド、カタカナ",
    "Привет, мир! مرحبا بالعالم हिन्दी ภาษาไทย",
    "\uff26\uff55\uff4c\uff4c width ① ﬁnal x² ™ ½",
    "ship it 🚀🎉 \U0001f468\u200d\U0001f469\u200d\U0001f467 \U00020000\U00020001",
    "zero\u200bwidth soft\u00adhyphen no\u00a0break wide\u3000space \ufeffbom \ufffd",
    "bell\x07 del\x7f form\x0cfeed next\x85line private\ue000use",
    "$5+x=y^2 <a|b> `code` ~/path_name “quoted” — dash…",
    "a" * 101 + " " + "b" * 100,
    "[CLS] literal [SEP] and <s> tags </s> <mask>",
    "技能" * 400,
]
MINILM_ONNX = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def tokenize(repo: str, limit: int, texts: list[str]) -> list[list[int]]:
    definition = json.loads(Path(hf_hub_download(repo, "tokenizer.json")).read_text())
    if definition["model"]["type"] == "Unigram":
        # As in SentencePiece itself, no text may spell a special token.
        for token in definition["added_tokens"]:
            definition["model"]["vocab"][token["id"]][1] = -1000.0
    tokenizer = Tokenizer.from_str(json.dumps(definition))
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.enable_truncation(limit)
    return [tokenizer.encode(text).ids for text in texts]


def embed_int8() -> list[list[float]]:
    session = onnxruntime.InferenceSession(
        hf_hub_download(MINILM_ONNX, "onnx/model_quantized.onnx")
    )
    vectors = []
    for tokens in tokenize(MINILM_ONNX, 256, EMBEDDED):
        ids = np.array([tokens])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vectors.append((mean / np.linalg.norm(mean)).tolist())
    return vectors


def embed(repo: str) -> list[list[float]]:
    vectors: list[list[float]] = (
        SentenceTransformer(repo).encode(EMBEDDED, normalize_embeddings=True).tolist()
    )
    return vectors


def main() -> None:
    texts = EMBEDDED + ONLY_TOKENIZED
    english = tokenize(MINILM_ONNX, 256, texts)
    models = {
        "all-MiniLM-L6-v2-int8": (english, embed_int8()),
        "all-MiniLM-L6-v2": (english, embed("sentence-transformers/all-MiniLM-L6-v2")),
        "paraphrase-multilingual-MiniLM-L12-v2": (
            tokenize(MULTILINGUAL, 128, texts),
            embed(MULTILINGUAL),
        ),
    }
    cases = []
    for model, (tokens, vectors) in models.items():
        for i, text in enumerate(texts):
            vector = [round(x, 5) for x in vectors[i]] if i < len(vectors) else None
            cases.append(
                json.dumps({"model": model, "text": text, "tokens": tokens[i], "vector": vector})
            )
    libraries = {name: version(name) for name in ("sentence-transformers", "tokenizers")}
    libraries["onnxruntime"] = onnxruntime.__version__
    body = ",\n".join(cases)
    Path(__file__).with_suffix(".json").write_text(
        f'{{"libraries": {json.dumps(libraries)}, "cases": [\n{body}\n]}}\n'
    )


if __name__ == "__main__":
    main()

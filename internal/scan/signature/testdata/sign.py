"""Signs a folder with a key, in the ways that the command line of model-signing does not offer."""

import base64
import json
import pathlib
import sys

import model_signing
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from model_signing._signing import sign_sigstore_pb


def sign(
    way: str, folder: pathlib.Path, private_key: pathlib.Path, public_key: pathlib.Path
) -> None:
    signature = folder / "skill.oms.sig"
    hashing = model_signing.hashing.Config()
    if way == "shards":
        hashing.use_shard_serialization(shard_size=7)
    elif way == "blake3":
        hashing.use_file_serialization(hashing_algorithm="blake3")
    signer = model_signing.signing.Config().use_elliptic_key_signer(private_key=private_key)
    signer.set_hashing_config(hashing).sign(folder, signature)
    if way == "early":
        make_early(signature, private_key)
        verifier = model_signing.verifying.Config().use_elliptic_key_verifier(public_key=public_key)
        verifier.set_hashing_config(hashing.set_ignored_paths(paths=[signature.name])).verify(
            folder, signature
        )


def make_early(signature: pathlib.Path, private_key: pathlib.Path) -> None:
    """Rewrites a bundle in the form of the early releases, which the present one verifies and cannot make."""
    bundle = json.loads(signature.read_text())
    statement = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))
    files = statement["predicate"]["resources"]
    statement["subject"] = [{"name": f["name"], "digest": {"sha256": f["digest"]}} for f in files]
    statement["predicateType"], statement["predicate"] = "https://model_signing/Digests/v0.1", {}
    payload = json.dumps(statement, indent=2, ensure_ascii=False).encode()
    key = serialization.load_pem_private_key(private_key.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    value = key.sign(sign_sigstore_pb.pae_compat(payload), ec.ECDSA(hashes.SHA384()))
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(payload).decode()
    bundle["dsseEnvelope"]["signatures"][0]["sig"] = base64.b64encode(value).decode()
    bundle["verificationMaterial"]["publicKey"] = {}
    signature.write_text(json.dumps(bundle))


if __name__ == "__main__":
    sign(sys.argv[1], *map(pathlib.Path, sys.argv[2:]))

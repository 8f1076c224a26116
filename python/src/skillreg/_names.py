"""Skills' names, in the form in which the registry compares them."""

import unicodedata
from collections.abc import Iterable

# The Latin letters that Unicode does not decompose.
_UNACCENTED = str.maketrans("øłđðıħ", "olddih") | str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}
)


def tidy(text: str) -> str:
    """Makes "Release Notes" into "release-notes", as skill.Tidy does in Go."""
    kept = []
    keep_marks = False
    # Each letter is lowered alone, as in Go: Python would give a word's last sigma another form.
    lowered = "".join(map(str.lower, unicodedata.normalize("NFKD", text)))
    for char in lowered.translate(_UNACCENTED):
        category = unicodedata.category(char)
        if category.startswith("M"):
            if keep_marks and "VARIATION SELECTOR" not in unicodedata.name(char, ""):
                kept.append(char)
        elif category.startswith("L") or category == "Nd":
            kept.append(char)
            keep_marks = not (char.isascii() or unicodedata.name(char, "").startswith("LATIN"))
        else:
            kept.append(" ")
            keep_marks = False
    return unicodedata.normalize("NFKC", "-".join("".join(kept).split()))


def name_in(ref: str) -> str:
    """Returns the tidied name in "name", "name@3" or "name@tag"."""
    return tidy(ref.partition("@")[0])


def name_set(names: Iterable[str]) -> frozenset[str]:
    """Tidies a caller's list of names."""
    if isinstance(names, str):
        raise TypeError("give a list of skills' names, not one string")
    return frozenset(map(tidy, names))

"""How a JavaScript name is spelled in Python."""

import re
import unicodedata

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def snake_case(name: str) -> str:
    """`literalListener` is `literal_listener`. Symbols such as `L0` keep their capitals."""
    # Python would apply this normal form itself, and so could merge two names.
    letters = unicodedata.normalize("NFKC", name[:100])
    if any(letter.islower() for letter in letters):
        letters = unicodedata.normalize("NFKC", _WORD_BOUNDARY.sub("_", letters).lower())
    letters = "".join(letter if f"a{letter}".isidentifier() else "_" for letter in letters)
    letters = re.sub("^_+", "_", letters)
    return letters if letters.isidentifier() else f"_{letters}"

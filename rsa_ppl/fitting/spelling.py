"""The ways in which people and programs spell one value in a cell."""

import ast
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d+)?")
_INVISIBLE = dict.fromkeys([0, 0x200B, 0xFEFF])
_LOOKALIKES = str.maketrans("_\u2018\u2019\u2212", " ''-")
_TRUTH = {"true": True, "false": False}
_LONGEST_LITERAL = 10_000


class Unreadable(Exception):
    """What is wrong with one cell."""


def tidy(text: str) -> str:
    """`text` without the spaces and marks that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def folded(text: str) -> str:
    """What labels share if they differ only in case, spacing, typography or a final stop."""
    plain = tidy(unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)).casefold()
    return plain.removesuffix(".") if plain[-2:-1].isalpha() else plain


def _numeral(text: str) -> str | None:
    numeral = text if _NUMBER.fullmatch(text) else folded(text)
    if _SPACED_THOUSANDS.fullmatch(numeral):
        numeral = numeral.replace(" ", "")
    return numeral if _NUMBER.fullmatch(numeral) and "_" not in text else None


def decimal_mark(cells: Iterable[Any]) -> str:
    """The comma, if some number of a column can only be read with a decimal comma."""
    numerals = (_numeral(cell) for cell in cells if isinstance(cell, str) and "," in cell)
    return "," if any(n and not _MAYBE_THOUSANDS.fullmatch(n) for n in numerals) else "."


def parse(cell: Any, decimal: str | None = ".") -> Any:
    """The number or truth value that a cell spells, or else its tidy text.

    `decimal` is the mark that is known not to group thousands in this column.
    """
    if not isinstance(cell, str):
        return cell
    numeral = _numeral(cell)
    if numeral is None:
        return _TRUTH.get(folded(cell), tidy(cell))
    if _MAYBE_THOUSANDS.fullmatch(numeral) and numeral[-4] != decimal:
        raise Unreadable(
            f"{numeral!r} may be {numeral[:-4]}{numeral[-3:]} or a number with three decimals. "
            "Write it without the mark, or with another number of decimals."
        )
    return int(numeral) if numeral.lstrip("+-").isdigit() else float(numeral.replace(",", "."))


def literal(value: Any) -> Any:
    """The dict, list or tuple that pandas wrote as text. Other values are unchanged."""
    if isinstance(value, str) and value[:1] in "{[(" and len(value) < _LONGEST_LITERAL:
        try:
            container = ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return value
        return container if isinstance(container, (dict, list, tuple)) else value
    return value

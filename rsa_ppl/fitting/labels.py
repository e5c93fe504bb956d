"""Matches the cells of a column to an agent's own values."""

import difflib
import enum
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from rsa_ppl.core.errors import show
from rsa_ppl.core.values import outcome_key
from rsa_ppl.fitting.reading import Column
from rsa_ppl.fitting.spelling import Unreadable, folded, literal, parse, tidy

_NOTHING = frozenset({"none", "null"})
_MISSING = frozenset({"na", "n/a", "#n/a", "nan", "<na>"})
_ANSWERS = {"t": True, "f": False, "yes": True, "no": False}
_NOT_FOUND: Any = object()


class Lexicon:
    """Finds which of some values a cell spells."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._exact: dict[Hashable, Any] = {}
        self._folded: dict[str, list[Any]] = defaultdict(list)
        for value in values:
            self._exact.setdefault(_rounded_key(value), value)
            if isinstance(value, enum.Enum):
                self._folded[folded(value.name or str(value))].append(value)
            elif isinstance(value, str):
                self._folded[folded(value)].append(value)

    def word(self, text: str) -> Any:
        """The string or enum member that `text` spells."""
        for spelling in (text, tidy(text)):
            if spelling in self._exact:
                return self._exact[spelling]
        alike = self._folded.get(folded(text), [])
        if len(alike) > 1:
            raise Unreadable(f"{text!r} may be {' or '.join(sorted(map(repr, alike)))}.")
        return alike[0] if alike else _NOT_FOUND

    def value(self, value: Any) -> Any:
        """The equal value, but for the digits that a file loses."""
        return self._exact.get(_rounded_key(value), _NOT_FOUND)

    def reads_as_missing(self) -> list[Any]:
        """The words that pandas turns into NaN."""
        return [word for text in sorted(_NOTHING | _MISSING) for word in self._folded.get(text, [])]


def _rounded_key(value: Any) -> Hashable:
    inexact = isinstance(value, float) and not value.is_integer()
    return outcome_key(float(f"{value:.12g}") if inexact else value)


def _blank(column: Column, lexicon: Lexicon | None = None) -> Unreadable:
    lost = lexicon.reads_as_missing() if lexicon and not column.sheet.source else []
    if not lost:
        return Unreadable("the cell is empty.")
    return Unreadable(
        f"the cell is empty. pandas reads the label {lost[0]!r} as missing: pass the path of the "
        "file, or read it with keep_default_na=False."
    )


def match_responses(column: Column, outcomes: Sequence[Any], advice: str) -> np.ndarray:
    """The position among `outcomes` of each row's response."""
    lexicon = Lexicon(outcomes)
    positions = {outcome_key(outcome): position for position, outcome in enumerate(outcomes)}

    def position(cell: Any) -> int:
        if cell is None:
            raise _blank(column, lexicon)
        found = next((v for v in _readings(cell, column, lexicon) if v is not _NOT_FOUND), None)
        if found is None and not (None in positions and folded(str(cell)) in _NOTHING):
            raise Unreadable(f"{show(cell)} is not an outcome of the agent.")
        return positions[outcome_key(found)]

    return np.array(column.read(position, advice))[column.codes]


def _readings(cell: Any, column: Column, lexicon: Lexicon) -> Iterable[Any]:
    """What a response may mean, the most literal reading first."""
    yield lexicon.word(cell) if isinstance(cell, str) else lexicon.value(cell)
    value = literal(parse(cell, column.decimal))
    yield lexicon.value(value)
    if isinstance(value, str):
        value = _ANSWERS.get(folded(value), _NOT_FOUND)
    if isinstance(value, (int, float)):
        if value in (0, 1):
            yield lexicon.value(bool(value))
            yield lexicon.value(int(value))
        yield lexicon.word(f"{value:.12g}" if isinstance(value, float) else str(value))


def match_conditions(column: Column, known: Collection[Any] = ()) -> list[Any]:
    """The value of each distinct cell, as an agent with the vocabulary `known` spells it."""
    words = [value for value in known if isinstance(value, (str, enum.Enum))]
    lexicon = Lexicon(words)
    # An agent may get its words by splitting longer names.
    pieces = Lexicon({p for w in words if isinstance(w, str) for p in w.replace("_", " ").split()})
    fractions = Lexicon(value for value in known if _is_inexact(value))
    usual = _usual_spellings(column)
    # Numerals are words only to an agent that knows them all as words, and not all as numbers.
    whole = [int(str(cell)) for cell in column.cells if str(cell).strip().isdecimal()]
    all_words = all(_is_word(cell, lexicon) for cell in column.cells)
    all_words &= not (whole and all(number in known for number in whole))

    def read(cell: Any) -> Any:
        if cell is None:
            raise _blank(column, lexicon)
        if all_words:
            return lexicon.word(str(cell))
        value = literal(parse(cell, column.decimal))
        if isinstance(value, float):
            return value if (own := fractions.value(value)) is _NOT_FOUND else own
        if not isinstance(value, str):
            return value
        for source in (lexicon, pieces):
            if (word := source.word(cell)) is not _NOT_FOUND:
                return word
        if folded(value) in _MISSING or (value.startswith("#") and value.endswith(("!", "?"))):
            raise Unreadable(f"{value!r} marks a missing value.")
        return None if folded(value) in _NOTHING else usual[folded(value)]

    values = column.read(read)
    if all(value.is_integer() for value in values if isinstance(value, float)):
        values = [int(value) if isinstance(value, float) else value for value in values]
    return values


def stray_labels(values: Sequence[Any], known: Collection[Any]) -> dict[int, str]:
    """Labels that look like slips, by position. An `else` in the agent would hide them."""
    strange = {i: v for i, v in enumerate(values) if isinstance(v, str) and v not in known}
    if 2 * sum(type(value) in (int, float, bool) for value in values) > len(values):
        return {i: f"{word!r} stands among numbers or truth values." for i, word in strange.items()}
    familiar = {value for value in values if isinstance(value, str) and value in known}
    return {
        i: f"the agent knows {other!r}, but not {word!r}."
        for i, word in strange.items()
        for other in sorted(familiar)
        if _is_slip_for(word, other)
    }


def _is_slip_for(word: str, other: str) -> bool:
    same_digits = list(filter(str.isdigit, word)) == list(filter(str.isdigit, other))
    plausible = same_digits and abs(len(word) - len(other)) <= 1 and word[:1] == other[:1]
    return plausible and difflib.SequenceMatcher(None, word, other).ratio() >= 0.8


def _is_inexact(value: Any) -> bool:
    return isinstance(value, float) and round(value, 10) != value and len(f"{value:.12g}") < 12


def _is_word(cell: Any, lexicon: Lexicon) -> bool:
    try:
        return isinstance(cell, (str, int)) and lexicon.word(str(cell)) is not _NOT_FOUND
    except Unreadable:
        return False


def _usual_spellings(column: Column) -> dict[str, str]:
    """The commonest way to write each label of a column; lower case in a tie."""
    uses: Counter[str] = Counter()
    for cell, rows in zip(column.cells, np.bincount(column.codes)):
        if isinstance(cell, str):
            uses[tidy(cell)] += int(rows)
    return {folded(text): text for text in sorted(uses, key=lambda text: (uses[text], text))}


def read_numbers(column: Column, whole: bool = False) -> np.ndarray:
    """The finite number in each row, or with `whole` the count."""

    def read(cell: Any) -> float:
        if cell is None:
            raise _blank(column)
        number = parse(cell, None if whole else column.decimal)
        if not isinstance(number, (int, float)) or not math.isfinite(number):
            raise Unreadable(f"{show(cell)} is not a number.")
        if whole and (number < 0 or number != int(number)):
            raise Unreadable(f"{show(cell)} is not a count: 0, 1, 2 and so on.")
        return number

    return np.array(column.read(read), dtype=float)[column.codes]

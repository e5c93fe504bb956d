"""Short, distinct text for Python values."""

import enum
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.records import fields_of


def label(value: Any, nested: bool = False) -> str:
    """A value as a reader would write it: no quotes, and a record as `color=blue, size=2`."""
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(value, enum.Enum):
        return value.name or str(value)  # An empty `Flag` has no name.
    if isinstance(value, str):
        return value if value.isprintable() and value.strip() == value != "" else repr(value)
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, Finite):
        pairs = zip(value.support(), value.probabilities())
        return "{" + ", ".join(f"{label(v, True)}: {p:.3g}" for v, p in pairs) + "}"
    if fields := fields_of(value):
        text = ", ".join(f"{label(key)}={label(part, True)}" for key, part in fields.items())
        return f"({text})" if nested else text
    if isinstance(value, (list, tuple)):
        items = ", ".join(label(item, True) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(label(item, True) for item in value)) + "}"
    return getattr(value, "__name__", None) or " ".join(repr(value).split())


def labels(values: Sequence[Any]) -> list[str]:
    """A different label for each value. Those that would read alike, as 1 and "1", get reprs."""
    texts = [label(value) for value in values]
    counts = Counter(texts)
    alike = {text for text, value in zip(texts, values) if counts[text] > 1 and _quoted(value)}
    return distinct(repr(v) if text in alike else text for text, v in zip(texts, values))


def _quoted(value: Any) -> bool:
    return not callable(value) and not isinstance(value, Finite)


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """The names, with a number after each that is reserved or has occurred before."""
    names = list(names)
    taken, avoided = set(reserved), set(names)
    repeats: Counter[str] = Counter()
    for position, name in enumerate(names):
        while names[position] in taken or (names[position] != name and names[position] in avoided):
            repeats[name] += 1
            names[position] = f"{name}_{repeats[name] + 1}"
        taken.add(names[position])
    return names

"""The helpers that WebPPL writes in WebPPL. They keep its order of evaluation and of rounding."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from typing import Any, NoReturn

from rsa_ppl.core.errors import ModelError, show
from rsa_ppl.webppl.runtime import maths, methods
from rsa_ppl.webppl.runtime.coercion import entries, number, string, truthy
from rsa_ppl.webppl.runtime.operators import (
    divide,
    double,
    equal,
    get,
    greater,
    length,
    less,
    plus,
    remainder,
)

Function = Callable[..., Any]
lt, gt = less, greater


def elements(array: Any) -> Any:
    """What WebPPL's helpers loop over: an array, or the characters of a string."""
    if not isinstance(array, (list, tuple, str)):
        shown = "undefined" if array is None else show(array)
        raise ModelError(f"An array is needed here, not {shown}.")
    return array


def error(message: Any = None) -> NoReturn:
    raise ModelError(string(message))


def assert_(ok: Any = None, message: Any = None) -> None:
    if not truthy(ok):
        error(message or "The assertion is false.")


def is_even(value: Any = None) -> bool:
    return remainder(value, 2) == 0


def is_odd(value: Any = None) -> bool:
    return not is_even(value)


def id_f(value: Any = None, *_: Any) -> Any:
    return value


def const_f(value: Any = None) -> Function:
    return lambda *_: value


def true_f(*_: Any) -> bool:
    return True


def false_f(*_: Any) -> bool:
    return False


def compose(outer: Function, inner: Function) -> Function:
    return lambda value=None, *_: outer(inner(value))


def apply(function: Function, arguments: Any) -> Any:
    return function(*methods.concat([], arguments))


def appended(first: Any, second: Any = None) -> Any:
    return methods.concat(first, second)


def cons(item: Any, array: Any = None) -> list[Any]:
    return methods.concat([item], array)


def snoc(array: Any, item: Any = None) -> Any:
    return methods.concat(array, [item])


def first(array: Any) -> Any:
    return get(array, 0)


def second(array: Any) -> Any:
    return get(array, 1)


def third(array: Any) -> Any:
    return get(array, 2)


def fourth(array: Any) -> Any:
    return get(array, 3)


def last(array: Any) -> Any:
    return get(array, number(length(array)) - 1)


def second_last(array: Any) -> Any:
    return get(array, number(length(array)) - 2)


def most(array: Any) -> Any:
    return elements(array)[:-1]


def rest(array: Any) -> Any:
    return elements(array)[1:]


def every_other(array: Any) -> Any:
    return list(elements(array)[::2])


def map(function: Function, array: Any) -> list[Any]:
    return [function(item) for item in elements(array)]


def map2(function: Function, first: Any, second: Any) -> list[Any]:
    return [function(item, get(second, index)) for index, item in enumerate(elements(first))]


def times(count: Any) -> range:
    if not maths.is_integer(count) or count < 0:
        raise ModelError(f"The count must be a whole number from 0 up, not {show(count)}.")
    return range(methods.checked_length(count))


def map_n(function: Function, count: Any) -> list[Any]:
    return [function(index) for index in times(count)]


def repeat(count: Any, function: Function) -> list[Any]:
    return [function() for _ in times(count)]


def map_indexed(function: Function, array: Any) -> list[Any]:
    return [function(index, item) for index, item in enumerate(elements(array))]


def map_data(options: Any, function: Function) -> list[Any]:
    return [function(item, index) for index, item in enumerate(elements(get(options, "data")))]


def map_object(function: Function, target: Any) -> dict[str, Any]:
    return {key: function(key, value) for key, value in entries(target)}


def extended(*objects: Any) -> dict[str, Any]:
    return {key: value for source in objects for key, value in entries(source)}


def reduce(function: Function, initial: Any, array: Any) -> Any:
    """Folds from the right."""
    result = initial
    for item in elements(array)[::-1]:
        result = function(item, result)
    return result


def sum(array: Any) -> Any:
    return reduce(plus, 0, array)


def product(array: Any) -> Any:
    return reduce(lambda item, result: double(number(item) * result), 1, array)


def list_mean(array: Any) -> Any:
    return divide(sum(array), len(array))


def list_var(array: Any, mean: Any = None) -> Any:
    centre = list_mean(array) if mean is None else number(mean)
    return list_mean([(number(item) - centre) * (number(item) - centre) for item in array])


def list_stdev(array: Any, mean: Any = None) -> Any:
    return maths.sqrt(list_var(array, mean))


def normalize(array: Any) -> list[Any]:
    total = sum(array)
    return [divide(item, total) for item in array]


def all(predicate: Function, array: Any) -> Any:
    return reduce(lambda item, found: predicate(item) if truthy(found) else found, True, array)


def any(predicate: Function, array: Any) -> Any:
    return reduce(lambda item, found: found if truthy(found) else predicate(item), False, array)


def zip(first: Any, second: Any) -> list[list[Any]]:
    return map2(lambda a, b: [a, b], first, second)


def filter(predicate: Function, array: Any) -> list[Any]:
    return [item for item in elements(array) if truthy(predicate(item))]


def find(predicate: Function, array: Any) -> Any:
    for item in elements(array):
        if truthy(predicate(item)):
            return item
    return None


def without(unwanted: Any, array: Any) -> list[Any]:
    return [item for item in elements(array) if not equal(unwanted, item)]


def _best(beats: Function, worst: float, function: Function, array: Any) -> list[Any]:
    best = [worst, worst]
    for pair in zip(array, map(function, array)):
        if beats(pair[1], best[1]):
            best = pair
    return best


def min_with(function: Function, array: Any) -> list[Any]:
    return _best(less, math.inf, function, array)


def max_with(function: Function, array: Any) -> list[Any]:
    return _best(greater, -math.inf, function, array)


def span(predicate: Function, array: Any) -> list[list[Any]]:
    marked = [(item, truthy(predicate(item))) for item in elements(array)]
    return [[item for item, mark in marked if mark == side] for side in (True, False)]


def group_by(belong_together: Function, array: Any) -> list[list[Any]]:
    groups = []
    while elements(array):
        leader = array[0]
        followers, array = span(lambda item: belong_together(leader, item), array[1:])  # noqa: B023
        groups.append([leader, *followers])
    return groups


def _merge_sort(array: Any, halve: Function, goes_first: Function) -> Any:
    """Written out, since a comparison may make draws."""
    if len(elements(array)) <= 1:
        return array
    left, right = (_merge_sort(half, halve, goes_first) for half in halve(array))
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if goes_first(left[i], right[j]):
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return [*merged, *left[i:], *right[j:]]


def _has_no_ties_to_show(array: Any) -> bool:
    kinds = {type(item) for item in elements(array)}
    is_plain = kinds == {str} or (kinds <= {int, float} and not builtins.any(x != x for x in array))
    return is_plain and not isinstance(array, str)


def sorted(array: Any, precedes: Any = None, key: Any = None) -> Any:
    """`sort`. Ties fall as they do in WebPPL."""
    if precedes is None and key is None and _has_no_ties_to_show(array):
        return builtins.sorted(array)
    if isinstance(array, str):
        raise ModelError("sort takes an array, not a string. Use text.split('').")
    precedes, key = precedes or less, key or id_f
    return _merge_sort(
        array, lambda xs: (xs[::2], xs[1::2]), lambda a, b: truthy(precedes(key(a), key(b)))
    )


def sort_on(array: Any, key: Function, precedes: Any = None) -> Any:
    """Unlike in WebPPL, ties keep their order."""
    return _merge_sort(
        array,
        lambda xs: (xs[: len(xs) // 2], xs[len(xs) // 2 :]),
        lambda a, b: not truthy((precedes or less)(key(b), key(a))),
    )

"""Turns the unrolled loops of a traced function back into operations on arrays.

A loop over 1,000 observations traces to 1,000 copies of its body, and XLA takes minutes over them.
Here operations that are alike and equally far from the inputs run as one `vmap`, and a chain of
additions as one sum, so the program's size no longer depends on the number of observations.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from rsa_ppl.core.tracing import is_traced

_LONG_SUM = 8
_SIGNS = {"add": 1, "sub": -1}


class _Place(NamedTuple):
    """A variable's value: one row of a batch or, without a row, the whole array."""

    array: Any
    row: int | None = None


class _Sum(NamedTuple):
    terms: list[Any]
    signs: list[int]
    partial_sums: list[Any]


def reroll(traced: Any) -> Callable[..., Any]:
    """A function equal to `jax.jit(f).trace(...)`, for flat arguments of the same shapes."""
    closed = traced.jaxpr
    jaxpr = getattr(closed, "jaxpr", closed)
    sums = _long_sums(jaxpr)
    groups = _groups(jaxpr, sums)

    def rerolled(*arguments: Any) -> Any:
        given = zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *arguments])
        values = {variable: _Place(value) for variable, value in given}
        for group in groups:
            first = group[0].outvars[0] if group[0].outvars else None
            if chain := sums.get(first):
                terms = _stacked(chain.terms, values)
                values[first] = _Place((terms.T * np.array(chain.signs, terms.dtype)).T.sum(0))
            else:
                _run_together(group, values)
        return jax.tree.unflatten(traced.out_tree, [_single(v, values) for v in jaxpr.outvars])

    return rerolled


def _long_sums(jaxpr: Any) -> dict[Any, _Sum | None]:
    """Each chain of additions and subtractions, by its result. Its partial sums map to None."""
    read = [v for equation in jaxpr.eqns for v in equation.invars] + list(jaxpr.outvars)
    uses = Counter(variable for variable in read if not isinstance(variable, Literal))
    chains: dict[Any, _Sum] = {}

    def length(operand: Any) -> int:
        can_extend = not isinstance(operand, Literal) and uses[operand] == 1 and operand in chains
        return len(chains[operand].terms) if can_extend else 0

    for equation in jaxpr.eqns:
        sign = _SIGNS.get(equation.primitive.name)
        if sign is None or equation.outvars[0].aval.dtype.kind != "f":
            continue
        # Only the longer chain goes on: the other is part of the loop's body.
        so_far, term = equation.invars
        if sign > 0 and length(term) > length(so_far):
            so_far, term = term, so_far
        if length(so_far):
            chain = chains.pop(so_far)
            chain.partial_sums.append(so_far)
        else:
            chain = _Sum([so_far], [1], [])
        chain.terms.append(term)
        chain.signs.append(sign)
        chains[equation.outvars[0]] = chain
    sums: dict[Any, _Sum | None] = {}
    for result, chain in chains.items():
        if len(chain.terms) >= _LONG_SUM:
            sums |= dict.fromkeys(chain.partial_sums) | {result: chain}
    return sums


def _groups(jaxpr: Any, sums: dict[Any, Any]) -> list[list[Any]]:
    """Lists of like equations, each after all that it reads."""
    depths: dict[Any, int] = {}
    groups: dict[tuple[int, Hashable], list[Any]] = defaultdict(list)
    for equation in jaxpr.eqns:
        is_sum = bool(equation.outvars) and equation.outvars[0] in sums
        if not is_sum or sums[equation.outvars[0]]:
            operands = sums[equation.outvars[0]].terms if is_sum else equation.invars
            variables = [v for v in operands if not isinstance(v, Literal)]
            depth = 1 + max((depths.get(v, 0) for v in variables), default=0)
            depths.update(dict.fromkeys(equation.outvars, depth))
            groups[depth, id(equation) if is_sum else _kind(equation)].append(equation)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def _kind(equation: Any) -> Hashable:
    """Equal for equations that compute the same function of their operands."""
    name, parameters = equation.primitive.name, equation.params
    if name == "custom_jvp_call":  # Its derivative is a new closure on every call.
        parameters = {"function": str(parameters["call_jaxpr"])}
    types = [(variable.aval.shape, variable.aval.dtype) for variable in equation.invars]
    kind = name, *parameters.items(), *types
    try:
        hash(kind)
    except TypeError:
        return id(equation)
    return id(equation) if equation.effects else kind


def _run_together(group: list[Any], values: dict[Any, _Place]) -> None:
    primitive = group[0].primitive

    def apply(*operands: Any) -> list[Any]:
        results = primitive.bind(*operands, **primitive.get_bind_params(group[0].params))
        return results if primitive.multiple_results else [results]

    columns = list(zip(*(equation.invars for equation in group)))
    varies = [len({_identity(v, values) for v in column}) > 1 for column in columns]
    operands = [
        _stacked(c, values) if v else _single(c[0], values) for c, v in zip(columns, varies)
    ]
    batched = any(varies)
    results = (jax.vmap(apply, [0 if v else None for v in varies]) if batched else apply)(*operands)
    for index, equation in enumerate(group):
        for variable, result in zip(equation.outvars, results):
            values[variable] = _Place(result, index if batched else None)


def _identity(variable: Any, values: dict[Any, _Place]) -> Hashable:
    if isinstance(variable, Literal):
        return np.asarray(variable.val).tobytes()
    return id(values[variable].array), values[variable].row


def _single(variable: Any, values: dict[Any, _Place]) -> Any:
    if isinstance(variable, Literal):
        return variable.val
    array, index = values[variable]
    return array if index is None else array[index]


def _stacked(variables: Sequence[Any], values: dict[Any, _Place]) -> Any:
    """The variables' values along a new first axis, in as few operations as they have sources."""
    shape = np.broadcast_shapes(*{variable.aval.shape for variable in variables})
    constants: list[Any] = []
    sources: dict[int, _Place] = {}
    places = []
    for variable in variables:
        place = _Place(variable.val) if isinstance(variable, Literal) else values[variable]
        if place.row is None and not is_traced(place.array):
            places.append((0, len(constants)))
            constants.append(np.broadcast_to(np.asarray(place.array, variable.aval.dtype), shape))
        else:
            sources[id(place.array)] = place
            places.append((id(place.array), place.row or 0))
    blocks: dict[int, Any] = {0: np.array(constants)} if constants else {}
    for key, (array, index) in sources.items():
        block = array[None] if index is None else array
        block = block.reshape(len(block), *(1,) * (len(shape) + 1 - block.ndim), *block.shape[1:])
        blocks[key] = jnp.broadcast_to(block, (len(block), *shape))
    starts = dict(zip(blocks, np.cumsum([0, *map(len, blocks.values())]).tolist()))
    order = np.array([starts[key] + index for key, index in places])
    whole = jnp.concatenate(list(blocks.values()))
    return whole if np.array_equal(order, np.arange(len(whole))) else whole[order]

"""What every distribution can do, and the finite ones that `Infer` returns."""

import html
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from rsa_ppl.core import logspace
from rsa_ppl.core.averaging import average
from rsa_ppl.core.errors import ModelError, TracedValueError, show
from rsa_ppl.core.query import running
from rsa_ppl.core.records import field_of, fields_of
from rsa_ppl.core.traced_outcomes import are_equal, holds_tracer
from rsa_ppl.core.tracing import Array, Infinite, current_trace, is_traced, namespace
from rsa_ppl.core.values import Identity, copy_value, outcome_key, outcome_keys

TIE = 1e-12
"""Log probabilities this close are equal but for rounding."""

_PRINTED_ROWS = 40


class Distribution:
    """A distribution as a value: it can be drawn from, observed, returned and passed on."""

    def score(self, value: Any) -> Any:
        """The log probability or log density of `value`."""
        raise NotImplementedError

    def prob(self, value: Any) -> Any:
        """The probability or density of `value`."""
        score = self.score(value)
        return namespace(score).exp(score) if is_traced(score) else math.exp(score)

    def random(self, generator: np.random.Generator) -> Any:
        """One random value."""
        raise NotImplementedError

    def finite(self) -> "Finite | None":
        """This distribution as a list of values, if it has finitely many."""
        return None

    def to_numpyro(self) -> Any:
        """The NumPyro distribution over the same values."""
        raise NotImplementedError

    def mean(self) -> Any:
        raise ModelError(f"{show(self)} has no known mean. Estimate it with a sampling method.")

    def support(self) -> list[Any]:
        raise ModelError(f"{show(self)} has infinitely many values, so they cannot be listed.")


class Outcomes(NamedTuple):
    """The distinct possible values of a distribution."""

    values: list[Any]
    scores: Array
    positions: dict[Hashable, int]


def merge_equal(values: Sequence[Any], scores: Array, keys: Sequence[Hashable] = ()) -> Outcomes:
    """Adds up the weights of equal values, whose `keys` may be known. The first stands for all."""
    positions: dict[Hashable, int] = {}
    groups = [positions.setdefault(key, len(positions)) for key in keys or outcome_keys(values)]
    if len(positions) == len(groups):
        return Outcomes(list(values), scores, positions)
    first = dict(zip(reversed(groups), reversed(values)))
    merged = logspace.group_log_sum(scores, np.array(groups), len(positions))
    return Outcomes([first[group] for group in range(len(positions))], merged, positions)


class Finite(Distribution):
    """A distribution over finitely many Python values.

    A draw chooses among its *options*, which may repeat or have no weight. Its *outcomes* are the
    distinct possible ones.
    """

    log_evidence: Any = 0.0
    """The logarithm of the total weight of the model's worlds."""

    _outcomes: Outcomes | None = None
    _traced_values: tuple[Any, bool] = None, False

    def options(self) -> Sequence[Any]:
        raise NotImplementedError

    def option_scores(self) -> Array:
        """The log probability of each option."""
        raise NotImplementedError

    def possible_options(self) -> np.ndarray:
        """The positions of the options that are not known to be impossible."""
        scores = self.option_scores()
        return np.arange(len(scores)) if is_traced(scores) else np.flatnonzero(scores > -np.inf)

    def option(self, position: int) -> Any:
        """The value that a world gets when it draws this option."""
        return self.options()[position]

    def outcomes(self) -> Outcomes:
        outcomes = self._outcomes
        if outcomes is None:
            options, scores, kept = self.options(), self.option_scores(), self.possible_options()
            if len(kept) < len(options):
                options, scores = [options[i] for i in kept.tolist()], scores[kept]
            outcomes = merge_equal(options, scores)
            if not is_traced(outcomes.scores):  # A tracer might belong to an inner trace.
                self._outcomes = outcomes
        return outcomes

    def unordered_outcomes(self) -> Outcomes:
        """The outcomes in any order, which may be less work."""
        return self.outcomes()

    def finite(self) -> "Finite":
        return self

    def support(self) -> list[Any]:
        """The possible values, in the order in which the draws list them."""
        return copy_value(self.outcomes().values)

    def score(self, value: Any) -> Any:
        """The log probability of `value`; minus infinity if it is impossible."""
        (values, scores, positions), key = self.unordered_outcomes(), outcome_key(value)
        if is_traced(value) and set(map(type, values)) <= {int, float} and value.dtype != bool:
            matches: Any = np.asarray(values, dtype=float) == value
        elif current_trace() is not None and (holds_tracer(key) or self._has_traced_values()):
            matches = [are_equal(key, other) for other in positions]
            matches = namespace(*matches).asarray(matches)
        else:
            position = positions.get(key)
            if position is None:
                return impossible_score()
            return scores[position] if is_traced(scores) else float(scores[position])
        if not is_traced(matches) and not matches.any():
            return impossible_score()
        return logspace.log_sum(namespace(matches, scores).where(matches, scores, -np.inf), (0,))

    def _has_traced_values(self) -> bool:
        """If so, some of the outcomes may turn out to be equal."""
        positions = self.unordered_outcomes().positions
        if self._traced_values[0] is not positions:
            self._traced_values = positions, any(map(holds_tracer, positions))
        return self._traced_values[1]

    def _ranked(self) -> Outcomes:
        if current_trace() is not None and self._has_traced_values():
            raise TracedValueError(
                "The outcomes hold a number that JAX is tracing, so the most probable is not "
                "known. Return their probabilities, and take the best outside."
            )
        return self.outcomes()

    def probabilities(self) -> Array:
        """The probabilities of the values of `support()`, as an array."""
        scores = self.outcomes().scores
        return namespace(scores).exp(scores)

    def entropy(self) -> Any:
        """The entropy, in nats."""
        values, scores, _ = self.unordered_outcomes()
        xp, merged = namespace(scores), scores
        if current_trace() is not None and self._has_traced_values():
            xp, merged = jnp, jnp.asarray([self.score(value) for value in values])
        entropy = 0.0 - (xp.exp(scores) * xp.where(merged > -np.inf, merged, 0.0)).sum()
        return entropy if is_traced(entropy) else float(entropy)

    def mode(self) -> Any:
        """The most probable value; the first, if several tie."""
        values, scores, _ = self._ranked()
        position = (scores >= scores.max() - TIE).argmax()
        if not is_traced(position):
            return copy_value(values[position])
        if not all(isinstance(value, (int, float)) for value in values):
            raise TracedValueError(
                "The mode depends on a number that JAX is tracing, and JAX can only choose among "
                "numbers. Return the probabilities, and take the mode outside."
            )
        return namespace(position).asarray(values)[position]

    def mean(self) -> Any:
        values, scores, _ = self.unordered_outcomes()
        return average(scores, values)

    def best(self) -> "Finite":
        """The uniform distribution over the most probable values."""
        values, scores, _ = self._ranked()
        tied = scores >= scores.max() - TIE
        if not is_traced(tied):
            values, tied = [v for v, kept in zip(values, tied) if kept], tied[tied]
        return Marginal(merge_equal(values, logspace.log(tied / tied.sum())), self.log_evidence)

    def random(self, generator: np.random.Generator) -> Any:
        cumulative = np.exp(self.option_scores()).cumsum()
        point = generator.random() * cumulative[-1]
        return self.option(int(cumulative.searchsorted(point, side="right")))

    def project(self, key: Any) -> "Finite":
        """The distribution of one field."""
        values, scores, _ = self.outcomes()
        fields = [field_of(value, key) for value in values]
        return Marginal(merge_equal(copy_value(fields), scores), self.log_evidence)

    def map(self, function: Callable[[Any], Any]) -> "Finite | None":
        """The distribution of `function(value)`, where enumerating would lose something."""
        return None

    def is_traced(self) -> bool:
        return is_traced(self.option_scores())

    def held(self) -> Any:
        """The plain values in it, which a world that draws one could change."""
        return self.options()

    def nbytes(self) -> int:
        """Roughly what a cache pays to keep this."""
        return 200 * len(self.options())

    def __contents__(self) -> Any:
        return self.options(), self.option_scores(), self.log_evidence

    def __outcome_key__(self) -> Hashable:
        _, scores, positions = self.outcomes()
        if is_traced(scores):
            return Identity(self)
        return Finite, frozenset(zip(positions, (scores.round(11) + 0.0).tolist()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Finite) and self.__outcome_key__() == other.__outcome_key__()

    def __hash__(self) -> int:
        return hash(self.__outcome_key__())

    def _rows(self) -> tuple[list[list[str]], str]:
        """A header and a row for each value, and a line about the rows left out."""
        values, scores, _ = self.outcomes()
        shown, omitted = list(range(len(values))), ""
        if len(values) > _PRINTED_ROWS and not is_traced(scores):
            shown = np.argsort(-scores, kind="stable")[:_PRINTED_ROWS].tolist()
            omitted = f"... the {_PRINTED_ROWS} most probable of {len(values):,} values"
        records = [_columns(values[i]) for i in shown]
        if any(record.keys() != records[0].keys() for record in records):
            records = [{"value": _cell(values[i])} for i in shown]
        chances = ["traced" if is_traced(scores) else f"{math.exp(scores[i]):.4g}" for i in shown]
        header = list(records[0])
        rows = [[*(record[name] for name in header), p] for record, p in zip(records, chances)]
        return [[*header, "probability"], *rows], omitted

    def __str__(self) -> str:
        rows, omitted = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, omitted] if omitted else lines)

    def _repr_html_(self) -> str:
        rows, omitted = self._rows()

        def line(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        caption = f"<caption>{omitted}</caption>" if omitted else ""
        body = "".join(line(row, "td") for row in rows[1:])
        # Without these classes Jupyter would typeset a label between two dollar signs.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore">{caption}'
            f"<thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
        )


def impossible_score() -> Any:
    query = running.query
    return -math.inf if query is None or query.trace is None else Infinite(-math.inf)


def _columns(value: Any, path: str = "") -> dict[str, str]:
    fields = fields_of(value)
    if not fields:
        return {path or "value": _cell(value)}
    nested = (_columns(part, f"{path}.{key}" if path else str(key)) for key, part in fields.items())
    return {name: cell for columns in nested for name, cell in columns.items()}


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return repr(float(f"{value:.12g}"))
    if isinstance(value, str) and value.isprintable() and value.strip() == value != "":
        return value
    return show(value) if isinstance(value, Distribution) else repr(value)


class Marginal(Finite):
    """The result of `Infer`. It owns its values, so worlds and callers get copies."""

    def __init__(self, outcomes: Outcomes, log_evidence: Any = 0.0) -> None:
        self._outcomes, self.log_evidence = outcomes, log_evidence

    def options(self) -> Sequence[Any]:
        return self.outcomes().values

    def option_scores(self) -> Array:
        return self.outcomes().scores

    def option(self, position: int) -> Any:
        return copy_value(self.options()[position])

    def __repr__(self) -> str:
        return str(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_outcomes": self.outcomes()[:2], "_traced_values": (None, False)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The keys of the values belong to one process, so they are made again.
        vars(self).update(state, _outcomes=merge_equal(*state["_outcomes"]))

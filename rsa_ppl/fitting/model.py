"""The joint density of parameters and data. Agents are traced once, and not run again."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rsa_ppl.core.errors import LimitError, ModelError, name_of, unknown
from rsa_ppl.core.tracing import Array
from rsa_ppl.fitting.design import Design, Factor, in_order
from rsa_ppl.fitting.failures import explain_failure
from rsa_ppl.fitting.labels import match_responses
from rsa_ppl.fitting.mixture import Member, Mixture
from rsa_ppl.fitting.predictor import Predictor
from rsa_ppl.fitting.priors import Point, Priors
from rsa_ppl.fitting.responses import with_lapses
from rsa_ppl.fitting.tasks import Task
from rsa_ppl.fitting.trials import advice, read_trials


class Evaluation(NamedTuple):
    """All that is known at one position, or at each of a batch."""

    log_prior: Array
    log_jacobian: Array
    log_likelihood: Array
    parameters: dict[str, Array]
    predictions: list[Array]
    """For each task, by variant and condition."""
    weights: Any
    """Those of the discrete parameters."""

    def log_density(self) -> Array:
        return self.log_prior + self.log_jacobian + self.log_likelihood


class Model:
    def __init__(self, tasks: Mapping[str, Task], priors: Mapping[str, Any]) -> None:
        self.priors = Priors(priors)
        designs = [Design(task, self.priors) for task in tasks.values()]
        _check_all_used(self.priors, designs)
        self.levels = {c: _levels(c, designs) for c in dict.fromkeys(self.priors.columns.values())}
        self.level_counts = {column: len(labels) for column, labels in self.levels.items()}
        self.size = self.priors.size(self.level_counts)
        self.predictors = [Predictor(each, self.priors.columns, self.levels) for each in designs]
        self.jaxpr, shapes = jax.make_jaxpr(self._run_agents, return_shape=True)(
            np.zeros(self.size)
        )
        # A compiled program keeps these, and must not see later edits to the user's arrays.
        self._constants = [np.array(constant) for constant in self.jaxpr.consts]
        self._tree: Any = jax.tree.structure(shapes)
        self._links = [_Link(predictor) for predictor in self.predictors]
        self.designs = [link.design for link in self._links]
        self.trials = [
            read_trials(name, link.design, predictor.outcomes)
            for name, link, predictor in zip(tasks, self._links, self.predictors)
        ]
        self.summaries = [trials.summary() for trials in self.trials]
        own = self.mixture.own
        self._groups = self.level_counts[self.priors.columns[own[0]]] if own else 0
        self.members = [self._member(link) for link in self._links]

    def _run_agents(self, position: Array) -> Any:
        point = self.priors.at(position, self.level_counts)
        self.mixture = Mixture(point.discrete, self.priors.columns)
        self.names = [*point.recorded, *self.mixture.options]
        self.priors.remember(point)
        tables, links = [], []
        for predictor in self.predictors:
            links.append(self._link_value(point, predictor.design.link))
            try:
                tables.append(predictor.table(point.values, self.mixture.options))
            except LimitError:
                raise
            except Exception as error:
                explained = explain_failure(predictor, point.values, self.mixture.options) or error
                raise explained from explained.__cause__
        discrete = self.mixture.log_priors(point.discrete) if point.discrete else ()
        return point.log_prior, point.log_jacobian, point.recorded, discrete, tables, links

    def _link_value(self, point: Point, name: str | None) -> Any:
        if name is None:
            return None
        axes = int(name in self.priors.columns)
        if name in point.discrete or np.ndim(point.values[name]) != axes:
            raise ModelError(f"{name} must be a number, or have a continuous prior for one.")
        return point.values[name]

    def _member(self, link: "_Link") -> Member:
        own = [name for name in self.mixture.own if name in link.design.parameters]
        groups = np.full(link.design.size, self._groups)
        if own:
            groups = link.predictor.label_positions(link.design, own[0])
        return Member(link.predictor.variants(self.mixture.options), groups)

    def evaluate(self, position: Array, summaries: Sequence[Array]) -> Evaluation:
        """The data are an argument, so that a compiled program serves other data of their shape."""
        outputs = self._tree.unflatten(
            jax.core.eval_jaxpr(self.jaxpr.jaxpr, self._constants, position)
        )
        log_prior, log_jacobian, parameters, discrete, tables, links = outputs
        predictions = [link.predict(*each) for link, *each in zip(self._links, tables, links)]
        likelihoods = [
            trials.kind.log_likelihood(prediction, summary)
            for trials, prediction, summary in zip(self.trials, predictions, summaries)
        ]
        total, weights = self.mixture.sum_out(discrete, likelihoods, self.members, self._groups)
        return Evaluation(log_prior, log_jacobian, total, parameters, predictions, weights)


class _Link:
    """From an agent's table to a prediction of responses."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.design = predictor, predictor.design
        rated, outcomes = self.design.task.probability_of, predictor.outcomes
        if rated is not None:
            codes = match_responses(self.design.sheet.column(rated), outcomes, advice(outcomes))
            self.design, self._source = self.design.split_by(rated, Factor(outcomes, codes))

    def predict(self, table: Array, parameter: Array) -> Array:
        """`parameter` is the lapse rate or the noise."""
        design, task = self.design, self.design.task
        if design.link is None:
            return table
        if jnp.ndim(parameter):
            parameter = parameter[self.predictor.label_positions(design, design.link)][:, None]
        if task.noise is None:
            parameter = jnp.where((parameter >= 0) & (parameter <= 1), parameter, jnp.nan)
            return with_lapses(table, parameter, self.predictor.offered())
        if task.probability_of is not None:
            low, high = task.slider or (0, 1)
            scores = table[:, self._source, design.factors[task.probability_of].codes, None]
            answered = (table > -math.inf).any(-1, keepdims=True)[:, self._source]
            table = jnp.where(answered, low + (high - low) * jnp.exp(scores), jnp.nan)
        return jnp.concatenate(jnp.broadcast_arrays(table, parameter), axis=-1)


def _levels(column: Hashable, designs: Sequence[Design]) -> list[Any]:
    having = [design for design in designs if column in design.factors]
    if not having:
        raise ModelError(f"No agent takes a parameter that varies with the column {column!r}.")
    return in_order(level for design in having for level in design.factors[column].levels)


def _check_all_used(priors: Priors, designs: Sequence[Design]) -> None:
    used = priors.hyperparameters.union(*({*each.parameters, each.link} for each in designs))
    for name in priors.specs:
        if name not in used:
            agents = " or ".join(dict.fromkeys(name_of(each.task.agent) for each in designs))
            taken = dict.fromkeys(argument for each in designs for argument in each.signature)
            hint = f" For the option, write {name}={name!r}." if name in ("lapse", "noise") else ""
            error = unknown("parameter", name, taken)
            raise ModelError(
                f"There is a prior for something that {agents} does not take. {error}{hint}"
            )

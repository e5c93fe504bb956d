"""Finds the rows of the data on which an agent fails."""

import numbers
import time
from collections.abc import Mapping, Sequence
from typing import Any

from rsa_ppl.core.blame import in_model_terms
from rsa_ppl.core.errors import ModelError, name_of, show
from rsa_ppl.core.foreign import as_finite
from rsa_ppl.fitting.predictor import Predictor

_PATIENCE_SECONDS = 10


def _failing_conditions(
    predictor: Predictor, values: Mapping[str, Any], options: Mapping[str, Sequence[Any]]
) -> tuple[dict[int, Exception], int]:
    """Runs the conditions one by one. Gives the errors, and the number of conditions tried."""
    respond, rows = predictor.bind(values, options)
    errors: dict[int, Exception] = {}
    deadline, tried = time.monotonic() + _PATIENCE_SECONDS, set()
    for number, row in enumerate(rows):
        condition = number % predictor.design.size
        tried.add(condition)
        try:
            _check_result(respond(row), predictor)
        except Exception as error:
            errors.setdefault(condition, in_model_terms(error))
        if time.monotonic() > deadline:
            break
    return errors, len(tried)


def _check_result(result: Any, predictor: Predictor) -> None:
    agent = name_of(predictor.design.task.agent)
    is_number = isinstance(result, numbers.Real) or getattr(result, "shape", None) == ()
    if predictor.rates_number:
        if not is_number:
            raise ModelError(f"{agent} must return a number or a distribution, not {show(result)}.")
    elif is_number:
        raise ModelError(
            f"{agent} returns a number. For choices return the distribution, and for ratings of "
            "that number give noise=, their standard deviation, without probability_of."
        )
    else:
        as_finite(result)


def explain_failure(
    predictor: Predictor, values: Mapping[str, Any], options: Mapping[str, Sequence[Any]]
) -> Exception | None:
    """The agent's own error if it fails everywhere, or else one that names the rows."""
    errors, tried = _failing_conditions(predictor, values, options)
    if not errors:
        return None
    first, design = next(iter(errors.values())), predictor.design
    if len(errors) == tried and not isinstance(first, LookupError):
        return first
    problems = {
        condition: f"{design.describe(condition)}: {type(error).__name__}: {first_line(error)}"
        for condition, error in errors.items()
    }
    heading = f"{name_of(design.task.agent)} has no answer for some rows."
    advice = "Check that the agent knows these labels."
    found = design.sheet.grouped_error(heading, design.condition, problems, advice)
    found.__cause__ = first
    return found


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]

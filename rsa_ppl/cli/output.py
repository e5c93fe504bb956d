"""A result as a table or as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rsa_ppl.core.distribution import Finite
from rsa_ppl.core.records import fields_of
from rsa_ppl.report.fields import encode
from rsa_ppl.report.labels import label, labels
from rsa_ppl.report.summaries import summary

_FEW = 20


def can_be_drawn(result: Any) -> bool:
    return isinstance(result, Finite) or _is_comparison(result) or _is_table(result)


def _is_comparison(result: Any) -> bool:
    """Whether `result` is a dict of named distributions."""
    values = list(result.values()) if isinstance(result, Mapping) else []
    return bool(values) and all(isinstance(value, Finite) for value in values)


def _is_table(result: Any) -> bool:
    return hasattr(result, "to_series") and hasattr(result, "dims")


def as_text(result: Any, outcomes: bool) -> str:
    if isinstance(result, Finite):
        text = summary(result).to_string(float_format=_number)
        return f"{text}\n\n{result}" if outcomes or _is_few_numbers(result) else text
    if _is_comparison(result):
        return "\n\n".join(
            f"{label(name)}\n{as_text(dist, outcomes)}" for name, dist in result.items()
        )
    if _is_table(result) and result.ndim:
        series = result.to_series()
        wide = series.unstack(sort=False) if result.ndim > 1 else series
        return wide.to_string(float_format=_number)
    return str(result)


def _is_few_numbers(dist: Finite) -> bool:
    """Whether the summary is one mean, where a reader wants the probability of each value."""
    values = dist.outcomes().values
    return len(values) <= _FEW and encode("", values).kind == "number"


def _number(value: float) -> str:
    """Four decimals, unless those would show a possible outcome as impossible."""
    return f"{value:.4f}" if value == 0 or 5e-5 <= abs(value) < 1e12 else f"{value:.1e}"


def as_json(query: str, arguments: Mapping[str, Any], result: Any) -> str:
    record = {"query": query, "arguments": _plain(arguments)}
    if isinstance(result, Finite):
        record |= _described(result)
    elif _is_comparison(result):
        record["results"] = dict(zip(labels(list(result)), map(_described, result.values())))
    else:
        record["value"] = _plain(result.to_dict() if _is_table(result) else result)
    return json.dumps(record, allow_nan=False)


def _described(dist: Finite) -> dict[str, Any]:
    return {
        "summary": _plain(summary(dist).to_dict("index")),
        "distribution": _plain(dist),
        "log_evidence": _plain(dist.log_evidence),
    }


def _plain(value: Any) -> Any:
    """`value` in JSON's types. NaN becomes null, and what JSON lacks becomes its label."""
    if isinstance(value, Finite):
        pairs = zip(value.outcomes().values, value.probabilities().tolist())
        return [{"value": _plain(outcome), "probability": chance} for outcome, chance in pairs]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else label(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if (fields := fields_of(value)) is not None:
        keys = list(fields)
        names = keys if all(isinstance(key, str) for key in keys) else labels(keys)
        return dict(zip(names, map(_plain, fields.values())))
    return list(map(_plain, value)) if isinstance(value, (list, tuple)) else label(value)

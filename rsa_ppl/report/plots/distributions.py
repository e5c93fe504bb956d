"""The panels for one distribution, and for several side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rsa_ppl.core.errors import ModelError, unknown
from rsa_ppl.core.foreign import as_distribution
from rsa_ppl.report.fields import Field, Joint, encode, is_named, joint_of, joint_of_samples
from rsa_ppl.report.plots.bars import MAX_BARS, bar_panels
from rsa_ppl.report.plots.figures import Panel, check_panel_count
from rsa_ppl.report.plots.heat import MAX_LABELS, heat_panel
from rsa_ppl.report.plots.scales import scale_of

Names = str | Sequence[str] | None

_DRAWS_OF_A_DENSITY = 20_000


def plottable(dist: Any) -> Joint:
    """The fields of `dist`. One that cannot be listed, such as a Beta, is sampled with a seed."""
    dist = as_distribution(dist)
    if dist.finite() is not None:
        return joint_of(dist)
    generator = np.random.default_rng(0)
    return joint_of_samples([[dist.random(generator) for _ in range(_DRAWS_OF_A_DENSITY)]])


def distribution_panels(joint: Joint, kind: str | None) -> tuple[list[Panel], str]:
    """The panels, and a line that gives the constant fields, which need none."""
    fields = [field for field in joint.fields if not field.is_constant] or joint.fields
    if kind == "heat" and len(joint.fields) == 2:
        fields = joint.fields
    constant = [field for field in joint.fields if all(field is not drawn for drawn in fields)]
    note = ", ".join(f"{field.name} = {field.labels[field.codes[0]]}" for field in constant)
    if kind == "heat" and len(fields) != 2:
        raise ModelError(
            "A heat map shows two fields. Choose them with fields=[...] from "
            f"{[field.name for field in joint.fields]}."
        )
    if kind == "heat" or (kind is None and len(fields) == 2 and not fields[0].is_constant):
        return [_joint_panel(fields[0], fields[1], joint.weights)], note
    check_panel_count(len(fields))
    return [panel for field in fields for panel in _marginal(field, {"": joint.weights})], note


def _marginal(
    field: Field, weights: Mapping[str, np.ndarray], among: Sequence[str] = ()
) -> list[Panel]:
    scale = scale_of(field, np.sum(list(weights.values()), axis=0), MAX_BARS)
    series = {name: scale.totals(own) for name, own in weights.items()}
    quantity = "probability of the bin" if scale.binned else "probability"
    return bar_panels(scale, series, quantity=quantity, among=among)


def _joint_panel(first: Field, second: Field, weights: np.ndarray) -> Panel:
    columns, rows = scale_of(first, weights, MAX_LABELS), scale_of(second, weights, MAX_LABELS)
    if columns.centres is None and len(columns) > max(len(rows), 8):
        columns, rows = rows, columns  # A long list of words reads better down the side.
    cells = np.zeros((len(rows) + 1, len(columns) + 1))
    np.add.at(cells, (rows.codes, columns.codes), weights)
    return heat_panel(rows, columns, cells[:-1, :-1], (0.0, cells[:-1, :-1].max()))


def comparison_panels(joints: Mapping[str, Joint], names: Names) -> list[Panel]:
    """A panel for each field, with a colour for each distribution that has the field."""
    panels = []
    for field, weights in align(list(joints.values()), names):
        present = {name: own for name, own in zip(joints, weights) if own is not None}
        panels += _marginal(field, present, among=list(joints))
    return panels


def align(joints: Sequence[Joint], names: Names) -> list[tuple[Field, list[np.ndarray | None]]]:
    """Each field over the values that any distribution gives it, with each one's weights.

    A literal listener's `quality` goes with a pragmatic listener's `state.quality`.
    """
    by_name = _by_shared_name(joints)
    shared = list(dict.fromkeys(name for fields in by_name for name in fields))
    if names is not None:
        shared = _chosen(by_name, shared, [names] if isinstance(names, str) else names)
    check_panel_count(len(shared))
    aligned = []
    for name in shared:
        own = [fields.get(name) for fields in by_name]
        merged = encode(name, [level for field in own if field for level in field.levels])
        count = len(merged.levels)
        codes = np.split(merged.codes, np.cumsum([len(f.levels) if f else 0 for f in own]))
        weights = [
            None if field is None else np.bincount(cells, field.totals(joint.weights), count)
            for field, joint, cells in zip(own, joints, codes)
        ]
        aligned.append((replace(merged, codes=np.arange(count)), weights))
    return aligned


def _by_shared_name(joints: Sequence[Joint]) -> list[dict[str, Field]]:
    bare = {field.name for joint in joints for field in joint.fields if "." not in field.name}
    by_name = []
    for joint in joints:
        leaves = [field.name.rpartition(".")[2] for field in joint.fields]
        matched = {leaf for leaf, count in Counter(leaves).items() if count == 1} & bare
        pairs = zip(leaves, joint.fields)
        by_name.append({leaf if leaf in matched else field.name: field for leaf, field in pairs})
    return by_name


def _chosen(by_name: list[dict[str, Field]], shared: list[str], names: Sequence[str]) -> list[str]:
    chosen = []
    for name in names:
        found = [key for fields in by_name for key, f in fields.items() if is_named(f, name)]
        if not found:
            raise unknown("field", name, shared)
        chosen += found
    return list(dict.fromkeys(chosen))

import itertools
import math
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from rsa_ppl import (
    Bernoulli,
    Beta,
    Categorical,
    Delta,
    LimitError,
    ModelError,
    table,
    viz,
    viz_curve,
)
from rsa_ppl.models import polite_irony, vanilla_rsa

LONG = "a long remark about the cookies, which cost $5 and not $6, " * 4


def texts(labels):
    return [label.get_text() for label in labels]


def lengths(ax):
    return [bar.get_width() for bar in ax.patches]


def heights(ax):
    return {round(bar.get_center()[0], 9): bar.get_height() for bar in ax.patches}


def cells(ax):
    return np.asarray(ax.collections[0].get_array())


def test_categories_get_bars_in_the_order_of_the_support():
    (ax,) = viz(Categorical([1, 3], ["z", "a"])).axes
    assert texts(ax.get_yticklabels()) == ["z", "a"]
    assert_allclose(lengths(ax), [0.25, 0.75])


def test_numbers_stand_on_a_numeric_axis_and_rounding_errors_merge():
    (ax,) = viz(Categorical([1, 1, 2], [0.3, 0.1 + 0.2, 2])).axes
    assert heights(ax) == pytest.approx({0.3: 0.5, 2: 0.5})
    (ax,) = viz(Categorical([1, 1, 2], [10, 0, 3])).axes
    assert heights(ax) == pytest.approx({0: 0.25, 3: 0.5, 10: 0.25})


def test_numbers_too_close_for_an_axis_are_listed():
    (ax,) = viz(Categorical(vs=[10_000, 51, 50])).axes
    assert texts(ax.get_yticklabels()) == ["50", "51", "10000"]


def test_a_fine_grid_is_binned_evenly():
    (ax,) = viz(Categorical(vs=[n / 1200 for n in range(1200)])).axes
    bins = ax.patches[0].get_data().values
    assert_allclose(bins, 1 / len(bins))


def test_a_density_is_drawn_from_samples():
    (ax,) = viz(Beta(a=2, b=5)).axes
    bins, edges, _ = ax.patches[0].get_data()
    assert_allclose(bins, np.diff(stats.beta(2, 5).cdf(edges)), atol=0.006)


def test_two_fields_get_their_joint_not_the_product_of_their_marginals():
    outcomes = [{"n": 1, "word": "a"}, {"n": 2, "word": "b"}, {"n": 3, "word": "a"}]
    ax = viz(Categorical([1, 2, 5], outcomes)).axes[0]
    assert_allclose(cells(ax), np.array([[1, 0, 5], [0, 2, 0]]) / 8)
    assert texts(ax.get_xticklabels()) == ["1", "2", "3"]
    assert texts(ax.get_yticklabels()) == ["a", "b"]


def test_a_heat_map_of_two_fields_sums_out_the_others():
    dist, expected = polite_irony.pragmatic_listener("amazing"), np.zeros((18, 5))
    for value in dist.support():
        expected[round(value["phi"] * 20) - 1, value["state"]["quality"] - 1] += dist.prob(value)
    assert_allclose(cells(viz(dist, fields=["quality", "phi"]).axes[0]), expected)


def test_more_fields_get_a_marginal_each():
    axes = viz(polite_irony.pragmatic_listener("amazing")).axes
    assert len(axes) == 4
    assert axes[3].get_xlabel() == "phi"
    assert sum(x * p for x, p in heights(axes[3]).items()) == pytest.approx(0.3923, abs=5e-5)


def test_a_constant_field_is_stated_not_drawn():
    figure = viz(Categorical(vs=[{"qud": "price", "ok": True}, {"qud": "price", "ok": False}]))
    assert figure.get_suptitle() == "qud = price"
    assert [ax.get_ylabel() for ax in figure.axes] == ["ok"]


def test_rare_categories_beyond_the_limit_share_a_bar():
    weights = np.arange(1, 301)
    axes = viz(Categorical(weights.tolist(), [f"w{n}" for n in weights])).axes
    assert texts(axes[-1].get_yticklabels())[-2:] == ["w300", "(101 others)"]
    assert lengths(axes[-1])[-1] == pytest.approx(weights[:101].sum() / weights.sum())


def test_distributions_side_by_side_share_their_values():
    (ax,) = viz({"_one": Categorical(vs=["a", "b"]), "two": Categorical([1, 3], ["c", "a"])}).axes
    assert texts(ax.get_yticklabels()) == ["a", "b", "c"]
    assert texts(ax.get_legend().get_texts()) == ["_one", "two"]
    assert_allclose(lengths(ax), [0.5, 0.5, 0, 0.75, 0, 0.25])


def test_a_nested_field_is_compared_with_the_bare_one_and_colours_stay():
    literal, pragmatic = Delta({"n": 1}), Delta({"state": {"n": 2}, "phi": 0.5})
    both, only = viz({"literal": literal, "pragmatic": pragmatic}).axes
    assert [bar.get_height() for bar in both.patches] == [1, 0, 0, 1]
    assert only.patches[0].get_facecolor() == both.patches[-1].get_facecolor()
    assert len(viz({"literal": literal, "pragmatic": pragmatic}, fields="n").axes) == 1


def test_a_table_as_a_heat_map_bars_and_lines():
    result = table(Bernoulli, [0.9, 0.2], outcomes=[True, False])
    expected = [[0.9, 0.1], [0.2, 0.8]]
    ax = viz(result).axes[0]
    assert_allclose(cells(ax), expected)
    assert texts(ax.get_yticklabels()) == ["0.9", "0.2"]
    facets = viz(result, kind="bars").axes
    assert_allclose([lengths(ax) for ax in facets], expected)
    assert [ax.get_title() for ax in facets] == ["p: 0.9", "p: 0.2"]
    assert facets[0].get_xlim() == facets[1].get_xlim()
    assert_allclose(viz(result, kind="lines").axes[0].lines[0].get_xydata(), [[0.2] * 2, [0.9] * 2])


def test_further_dimensions_get_a_panel_each():
    values = np.arange(16).reshape(2, 2, 2, 2)
    axes = viz(xr.DataArray(values, dims=list("abcd"))).axes
    assert axes[2].get_title() == "a: 1\nb: 0"
    assert_allclose(cells(axes[2]), values[1, 0])


def test_a_long_numeric_axis_of_a_table_stays_small():
    figure = viz(xr.DataArray(np.ones((1000, 2)), {"x": np.linspace(0, 1, 1000)}, ["x", "y"]))
    assert figure.get_figheight() < 6
    assert_allclose(figure.axes[0].get_ylim(), [0, 1], atol=1e-3)


def test_a_curve_of_probabilities():
    alphas = np.linspace(0.5, 4, 8)
    (ax,) = viz_curve(vanilla_rsa.speaker1, "blue_circle", alpha=alphas).axes
    assert texts(ax.get_legend().get_texts()) == ["blue", "circle"]
    assert_allclose(ax.lines[0].get_xdata(), alphas)
    assert_allclose(ax.lines[0].get_ydata(), 1 / (1 + np.exp(alphas * (math.log(2) + 0.1))))


@pytest.mark.parametrize(
    ("function", "lines"),
    [
        (lambda x: x * x, [[1, 4]]),
        (lambda x: {"up": x, "down": -x}, [[1, 2], [-1, -2]]),
        (lambda x: Categorical([1, 3], [0, 4 * x]), [[3, 6]]),
        (lambda x: Delta(str(x)), [[0, 1], [1, 0]]),
    ],
)
def test_a_curve_of_numbers_means_or_changing_outcomes(function, lines):
    (ax,) = viz_curve(function, x=[2, 1]).axes
    assert_allclose([line.get_ydata() for line in ax.lines], lines)


AWKWARD = {
    "one number": Delta(0),
    "one record": Delta({"a": "x", "b": True}),
    "certainty": Bernoulli(1.0),
    "dollars": Categorical(vs=["$5 or $6", r"$\frac{$", "", "a\nb"]),
    "dollars in fields": Categorical(vs=[{"$^$": "$^$", "$_$": 1}, {"$^$": "b", "$_$": 2}]),
    "dollars in a legend": {"$^$": Delta("a"), LONG: Delta("b")},
    "dollars in facets": xr.DataArray(np.ones((1, 1, 1)), {"$^$": ["$^$"]}, ["$^$", "b", "c"]),
    "long labels": Categorical(vs=[f"{LONG}{n}{LONG}" for n in range(4)]),
    "long labels in a joint": Categorical(
        vs=[{"a": f"{LONG}{a}", "b": f"{LONG}{b}"} for a in range(4) for b in range(3)]
    ),
    "200 categories": Categorical(vs=[f"word {n}" for n in range(200)]),
    "200 categories in a joint": Categorical(vs=[{"w": f"w{n}", "n": n % 3} for n in range(200)]),
    "large numbers": Categorical(vs=[10**9 * n for n in range(1, 9)]),
    "gaps in a table": xr.DataArray([[np.nan, -np.inf], [-2.0, 300.0]]),
}


@pytest.mark.parametrize("subject", AWKWARD.values(), ids=AWKWARD)
def test_awkward_labels_are_distinct_apart_and_inside_the_figure(subject):
    figure = viz(subject, title="$^$")
    FigureCanvasAgg(figure).draw()
    for ax in figure.axes:
        for axis in ax.xaxis, ax.yaxis:
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels())
            shown = [label for place, label in ticks if low <= place <= high]
            assert len(set(texts(shown))) == len(shown)
            boxes = [label.get_window_extent() for label in shown]
            assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
            assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_figure_is_not_shown_until_asked_and_changes_no_setting(monkeypatch):
    pyplot.close("all")
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure = viz(Delta(1))
    assert (pyplot.get_fignums(), shown, mpl.rcParams["text.parse_math"]) == ([], [], True)
    assert figure._repr_png_().startswith(b"\x89PNG")
    figure.show()
    assert shown == [figure]
    pyplot.close(figure)


def test_drawing_into_the_callers_axes():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert viz(Delta("a"), ax=right, title="mine") is figure
    assert (lengths(left), lengths(right), right.get_title()) == ([], [1], "mine")


def test_a_long_list_of_categories_fits_one_pair_of_axes():
    ax = Figure().subplots()
    viz(Categorical(vs=[f"w{n}" for n in range(60)]), ax=ax)
    assert len(ax.patches) == 60


def test_a_plot_loads_neither_arviz_nor_pyplot():
    code = (
        "import sys, rsa_ppl as r; r.viz(r.Delta(1));"
        "print([m for m in ('arviz', 'pandas', 'matplotlib.pyplot') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: viz([1, 2]), "Expected a distribution"),
        (lambda: viz({}), "dict is empty"),
        (lambda: viz({"a": 1}), "Expected a distribution"),
        (lambda: viz({"a": Delta(1)}, fields="n"), "Unknown field 'n'"),
        (lambda: viz(Delta(1), kind="pie"), "Valid choices: 'bars', 'heat'"),
        (lambda: viz(Delta(1), kind="heat"), "two fields"),
        (lambda: viz(Delta({"a": 1, "b": 2}), ax=Figure().subplots()), "2 panels"),
        (lambda: viz(table(Delta, [])), "nothing to draw"),
        (lambda: viz(table(Delta, [1]), fields="a"), "no fields"),
        (lambda: viz_curve(Delta), "one parameter"),
        (lambda: viz_curve(lambda x: x, x=3), r"as in \[3\]"),
        (lambda: viz_curve(lambda x: x, x=["a"]), "'a' is not a number"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ModelError, match=message):
        call()


def test_too_many_panels_are_refused():
    with pytest.raises(LimitError, match="10,000 panels"):
        viz(xr.DataArray(np.zeros((100, 100, 2))), kind="bars")

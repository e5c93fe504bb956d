"""A cached result is used again until something that it read has changed, and no longer."""

import functools
import re
import sys
import types
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass, make_dataclass

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from rsa_ppl import Infer, ModelError, cache, flip, limits, random_integer, sample

RATE = 0.25


@pytest.fixture
def follows(infer, capsys):
    """Checks that an agent two caches deep is remembered while `read()` is 1/4, then sees 3/4."""

    def check(read, change, remembered=True):
        @cache
        def coin(n):
            print("computed")
            return Infer(lambda: flip(read()) and n)

        @cache
        def relay(n):
            return Infer(lambda: sample(coin(n)))

        def answers():
            drawn = infer(lambda: sample(relay(1 + random_integer(2))))
            return [drawn.prob(False), coin(1).prob(False)]

        assert answers() == pytest.approx([0.75, 0.75])
        assert "computed" in capsys.readouterr().out
        assert answers() == pytest.approx([0.75, 0.75])
        assert not (remembered and capsys.readouterr().out)
        change()
        assert answers() == pytest.approx([0.25, 0.25])

    return check


def rate():
    return RATE


@pytest.mark.parametrize(("name", "value"), [("RATE", 0.75), ("rate", lambda: 0.75)])
def test_a_rebound_global_or_helper(follows, monkeypatch, name, value):
    follows(lambda: rate(), lambda: monkeypatch.setitem(globals(), name, value))


def test_a_rebound_closure(follows):
    p = 0.25

    def change():
        nonlocal p
        p = 0.75

    follows(lambda: p, change)


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda: [0.25], 0),
        (lambda: {"p": 0.25}, "p"),
        (lambda: defaultdict(lambda: 0.25, p=0.25), "p"),
        (lambda: np.full((100, 100), 0.25), (50, 51)),
        (lambda: np.full((4, 4), 0.25).T[::2], (1, 3)),
        (lambda: np.array([0.25, None]), 0),
        (lambda: pd.Series({"p": 0.25}), "p"),
    ],
    ids=["list", "dict", "defaultdict", "array", "view", "objects", "series"],
)
def test_a_container_edited_in_place(follows, make, key):
    data = {"deep": (make(),)}
    follows(lambda: data["deep"][0][key], lambda: data["deep"][0].__setitem__(key, 0.75))


def test_a_key_added_to_a_defaultdict_by_a_look_up(follows):
    seen = defaultdict(int, a=1)
    follows(lambda: len(seen) / 4, lambda: (seen["b"], seen["c"]))


def test_a_default_that_the_model_looks_up(follows):
    rates = defaultdict(lambda: 0.25)
    follows(lambda: rates["p"], lambda: rates.update(p=0.75), remembered=False)


@pytest.mark.parametrize(
    "wrap",
    [jax.vmap, functools.singledispatch, lambda f: np.frompyfunc(f, 1, 1), np.vectorize],
    ids=["vmap", "singledispatch", "frompyfunc", "vectorize"],
)
def test_what_a_wrapped_helper_reads(follows, wrap):
    rates = [0.25]
    wrapped = wrap(lambda x: x * rates[0])
    follows(lambda: float(wrapped(np.ones(1))[0]), lambda: rates.insert(0, 0.75), remembered=False)


@pytest.mark.parametrize("kind", [namedtuple("Rate", "p"), make_dataclass("Rate", ["p"])])
def test_a_list_of_records(follows, kind):
    rates = [kind(0.25)]
    follows(lambda: rates[0].p, lambda: rates.insert(0, kind(0.75)))


def test_a_list_of_many_frozensets(follows):
    groups = [frozenset({n}) for n in range(200)]
    follows(lambda: len(groups[-1]) / 4, lambda: groups.append(frozenset("abc")))


def test_an_attribute_of_a_cached_function(follows):
    agent = cache(lambda: None)
    agent.p = 0.25
    follows(lambda: agent.p, lambda: setattr(agent, "p", 0.75))


def test_what_a_constructor_reads(follows):
    rates = [0.25]

    class Rate(float):
        def __new__(cls):
            return super().__new__(cls, rates[0])

    follows(lambda: float(Rate()), lambda: rates.insert(0, 0.75))


def test_the_frame_behind_an_indexer(follows):
    frame = pd.DataFrame({"p": [0.25]})
    cells = frame.loc
    follows(
        lambda: cells[0, "p"], lambda: frame.update(pd.DataFrame({"p": [0.75]})), remembered=False
    )


def test_the_arguments_of_a_jax_partial(follows):
    rates = [0.25]
    follows(jax.tree_util.Partial(max, rates), lambda: rates.append(0.75))


def test_an_attribute_of_a_metaclass(follows):
    class Meta(type):
        p = 0.25

    class Settings(metaclass=Meta):
        pass

    follows(lambda: Settings.p, lambda: setattr(Meta, "p", 0.75))


def test_a_pickled_table(follows, tmp_path):
    path = str(tmp_path / "rates.pickle")
    pd.Series([0.25]).to_pickle(path)
    follows(
        lambda: pd.read_pickle(path)[0], lambda: pd.Series([0.75]).to_pickle(path), remembered=False
    )


def test_a_set_edited_in_place(follows):
    states = {0}
    follows(lambda: len(states) / 4, lambda: states.update([1, 2]))


def test_a_default_edited_in_place(follows):
    rates = [0.25]
    follows(lambda *, given=rates: given[0], lambda: rates.insert(0, 0.75))


@pytest.mark.parametrize("part", ["__defaults__", "__code__"])
def test_a_helper_patched_in_place(follows, part):
    old, new = (lambda p=0.25: p), (lambda p=0.75: 1 - p)
    follows(old, lambda: setattr(old, part, getattr(new, part)))


def test_the_arguments_of_a_partial(follows):
    rates = {"p": 0.25}
    follows(functools.partial(rates.get, "p"), lambda: rates.update(p=0.75))


def test_an_inherited_class_attribute(follows):
    class Base:
        p = 0.25

    class Settings(Base):
        @property
        def rate(self):
            return self.p

    settings = Settings()
    follows(lambda: settings.rate, lambda: setattr(Base, "p", 0.75))


@dataclass(slots=True)
class Slotted:
    p: float


class Plain:
    def __init__(self, p):
        self.p = p


@pytest.mark.parametrize("kind", [Slotted, Plain, types.SimpleNamespace])
def test_an_attribute_of_an_object(follows, kind):
    settings = kind(p=0.25)
    follows(lambda: settings.p, lambda: setattr(settings, "p", 0.75))


@pytest.mark.parametrize("imported", ["outside", "inside"])
def test_an_attribute_of_a_module(follows, monkeypatch, imported):
    module = types.ModuleType("study_settings")
    module.p = 0.25
    monkeypatch.setitem(sys.modules, "study_settings", module)

    def importing():
        import study_settings

        return study_settings.p

    read = importing if imported == "inside" else lambda: module.p
    follows(read, lambda: setattr(module, "p", 0.75))


def test_a_file(follows, tmp_path):
    path = tmp_path / "rate.txt"
    path.write_text("0.25")
    follows(lambda: float(path.read_text()), lambda: path.write_text("0.75"), remembered=False)


def test_arguments_match_by_contents_and_type():
    shown, words = cache(lambda value: repr(value)), ["some"]
    assert shown(words) == "['some']"
    words.append("all")
    values = [words, 1, 1.0, True, 0.0, -0.0, [1], (1,), np.ones(1), np.ones(1, int), "1"]
    assert [shown(value) for value in values] == [repr(value) for value in values]


class Unreadable:
    __slots__ = ("n",)

    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return self.n == other.n

    def __reduce_ex__(self, protocol):
        raise TypeError

    def __repr__(self):
        return f"Unreadable({self.n})"


@pytest.mark.parametrize("kind", [re.compile, Unreadable])
def test_arguments_that_pickle_cannot_read_by_itself_stay_apart(infer, kind):
    shown, values = cache(lambda value: repr(value)), [kind("a"), kind("b")]
    assert infer(lambda: shown(values[random_integer(2)])).support() == list(map(repr, values))


def test_results_leave_as_copies():
    agent = cache(lambda: Infer(lambda: {"words": ["some"]}))
    agent().support()[0]["words"].append("all")
    agent().mode()["words"].append("all")
    sample(agent())["words"].append("all")
    assert agent().support() == [{"words": ["some"]}]


@pytest.mark.parametrize("kind", [deque, pd.Series, xr.DataArray])
def test_other_containers_leave_as_copies(kind):
    stored = cache(lambda: kind([1, 2]))
    given = stored()
    given[0] = 5
    assert stored()[0] == 1


def test_an_iterator_is_not_kept():
    with pytest.raises(ModelError, match="returns an iterator"):
        cache(lambda: (n for n in range(3)))()


def test_the_bytes_kept_are_bounded_and_the_least_recently_used_go_first(monkeypatch, capsys):
    @cache
    def block(n):
        print(n)
        return np.full(1000, float(n))

    monkeypatch.setattr(limits, "cache_bytes", 2 * 8000)
    assert [block(n)[0] for n in (1, 2, 1, 3, 1, 2)] == [1, 2, 1, 3, 1, 2]
    assert capsys.readouterr().out.split() == ["1", "2", "3", "2"]

import importlib
import linecache
import multiprocessing
import os
import sys
import threading
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

from rsa_ppl import Infer, LimitError, ModelError, explain, limits, random_integer, uniform_draw
from rsa_ppl.fitting.sweeps import sweep
from rsa_ppl.fitting.sweeps_shipping import pack, unpack

SOURCE = """
from rsa_ppl import Infer, cache, condition, factor, uniform_draw

meanings = {"some": [1, 2], "all": [2]}

@cache
def listener(word, alpha=1.0, cost=0.0, depth=1):
    def model():
        state = uniform_draw([1, 2])
        if depth == 0:
            condition(state in meanings[word])
        else:
            factor(speaker(state, alpha, cost, depth).score(word))
        return state
    return Infer(model)

@cache
def speaker(state, alpha, cost, depth):
    def model():
        word = uniform_draw(["some", "all"])
        heard = listener(word, alpha, cost, depth - 1)
        factor(alpha * (heard.score(state) - (cost if word == "all" else 0)))
        return word
    return Infer(model)
"""
WORDS = ["some", "all"]
GRID = {"alpha": np.linspace(0.5, 4, 5), "cost": [0.0, 0.5, 1.0], "depth": range(3)}


def reference(alpha, cost, depth, lexicon=((1, 1), (0, 1))):
    heard = np.array(lexicon) / np.sum(lexicon, 1, keepdims=True)
    for _ in range(depth):
        said = (heard * np.exp([[0], [-cost]])) ** alpha
        said /= said.sum(0)
        heard = said / said.sum(1, keepdims=True)
    return heard


def expected(**changes):
    alphas, costs, depths = GRID.values()
    return [[[reference(a, c, d, **changes) for d in depths] for c in costs] for a in alphas]


@pytest.fixture
def cell(monkeypatch):
    """Agents as a notebook defines them: in `__main__`, with source in no file."""
    name, namespace = "<cell 1>", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (len(SOURCE), None, SOURCE.splitlines(True), name))
    exec(compile(SOURCE, name, "exec"), namespace)
    return namespace


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("chunk_size", [None, 1, 2, 7, 20])
def test_any_chunks_give_the_closed_form(cell, chunk_size):
    result = sweep(cell["listener"], WORDS, chunk_size=chunk_size, **GRID)
    assert result.dims == ("alpha", "cost", "depth", "word", "outcome")
    np.testing.assert_allclose(result, expected(), atol=1e-12)
    point = result.sel(alpha=4, cost=0.5, depth=2, word="some", outcome=1)
    assert point == pytest.approx(reference(4, 0.5, 2)[0, 0])


def test_single_values_are_fixed_and_outcomes_can_be_chosen(cell):
    result = sweep(cell["listener"], word="some", alpha=[1, 2], cost=0.5, outcomes=[2, 3])
    assert result.dims == ("alpha", "outcome")
    np.testing.assert_allclose(result, [[reference(a, 0.5, 1)[0, 1], 0] for a in (1, 2)])


def test_outcomes_that_only_some_chunks_have():
    result = sweep(lambda n: Infer(lambda: random_integer(n)), n=[1, 4, 2], chunk_size=1)
    assert result.outcome.values.tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(result, [[1, 0, 0, 0], [0.25] * 4, [0.5, 0.5, 0, 0]])


def test_lists_can_be_the_values_of_a_parameter():
    result = sweep(lambda bag: Infer(lambda: uniform_draw(bag)), bag=[["a"], ["a", "b"]])
    assert result.sel(bag="[a, b]", outcome="b") == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"word": WORDS, "alpah": [1]}, "Did you mean 'alpha'"),
        ({"alpha": [1]}, "missing a required argument: 'word'"),
        ({"word": WORDS, "alpha": []}, "alpha is empty"),
        ({"word": WORDS, "chunk_size": 0}, "at least 1"),
        ({"word": WORDS, "executor": 4}, "executor must be"),
        ({"word": WORDS, "alpha": [1, 0]}, r"(?s)NaN.*alpha=0"),
    ],
)
def test_mistakes_are_named(cell, arguments, message):
    with pytest.raises(ModelError, match=message):
        sweep(cell["listener"], **arguments)


def test_a_grid_too_large_is_refused_at_once(cell):
    with pytest.raises(LimitError, match="coarser grid"):
        sweep(cell["listener"], WORDS, alpha=range(10**5), cost=range(10**5))


def test_what_cannot_travel_is_named():
    lock, markers = threading.Lock(), [object(), object()]
    with pytest.raises(ModelError, match=r"cannot be sent.*lock"):
        sweep(lambda n: lock, n=[1], executor=Executor())
    with ThreadPoolExecutor(2) as pool:

        def agent(n):
            return Infer(lambda: uniform_draw(markers[:n]))

        with pytest.raises(ModelError, match="List the outcomes"):
            sweep(agent, n=[1, 2], executor=pool)
        result = sweep(agent, n=[1, 2], outcomes=markers, executor=pool)
    np.testing.assert_allclose(result, [[1, 0], [0.5, 0.5]])


def test_a_process_pool_gets_a_module_as_it_is_now(tmp_path, monkeypatch):
    (tmp_path / "scalar_agents.py").write_text(SOURCE)
    with monkeypatch.context() as patch:  # The worker cannot import it.
        patch.syspath_prepend(tmp_path)
        module = importlib.import_module("scalar_agents")
    monkeypatch.setitem(sys.modules, "scalar_agents", module)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        before = sweep(module.listener, WORDS, executor=pool, **GRID)
        module.meanings["some"].remove(2)
        after = sweep(module.listener, WORDS, executor=pool, **GRID)
    np.testing.assert_allclose(before, expected(), atol=1e-12)
    np.testing.assert_allclose(after, expected(lexicon=np.eye(2)), atol=1e-12)


def test_dask_workers_get_a_notebooks_agents_and_their_source(cell, client):
    result = sweep(cell["listener"], WORDS, executor=client.get_executor(), **GRID)
    np.testing.assert_allclose(result, expected(), atol=1e-12)
    xr.testing.assert_allclose(result, sweep(cell["listener"], WORDS, **GRID))
    package = pack(cell["listener"])

    def how_it_runs(agent):
        return str(explain(lambda: agent("some", depth=2)))

    there = client.submit(lambda: how_it_runs(unpack(package))).result()
    assert there == how_it_runs(cell["listener"])
    assert "arguments at once" in there


def test_errors_and_limits_cross_to_dask_workers(cell, client, monkeypatch):
    with pytest.raises(ModelError, match=r"(?s)NaN.*<cell 1>, line \d+: factor.*alpha=0"):
        sweep(cell["listener"], WORDS, alpha=[1, 0], executor=client)
    monkeypatch.setattr(limits, "max_depth", 40)
    with pytest.raises(LimitError, match="more than 40 calls deep"):
        sweep(cell["listener"], WORDS, depth=[1, 30], executor=client)


def test_no_result_is_lost_when_a_dask_worker_dies(cell, client, tmp_path):
    listener, victim, middle = cell["listener"], tmp_path / "victim", GRID["alpha"][2]

    def doomed(word, alpha, cost, depth):
        if alpha == middle:
            try:
                with open(victim, "x") as file:
                    file.write(str(os.getpid()))
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return listener(word, alpha, cost, depth)

    workers = set(client.run(os.getpid).values())
    result = sweep(doomed, WORDS, executor=client, chunk_size=3, **GRID)
    np.testing.assert_allclose(result, expected(), atol=1e-12)
    client.wait_for_workers(2, timeout=60)
    assert int(victim.read_text()) in workers - set(client.run(os.getpid).values())

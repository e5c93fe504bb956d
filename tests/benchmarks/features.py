"""What the benchmark times. Each feature does its set-up, and returns the work as a function.

The function takes a new alpha at each call, so that no cache has the answer.
"""

import io
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import prices
from IPython.core.interactiveshell import InteractiveShell
from numpyro.distributions import Uniform

import rsa_ppl as rp
from rsa_ppl.webppl.translation import translate_files

PROGRAM = Path(__file__).with_name("prices.wppl").resolve()


def source_at_size():
    return Path(prices.__file__).read_text().replace("SIZE = 10", f"SIZE = {prices.SIZE}")


def heard_price(utterance, alpha):
    return rp.marginalize(prices.listener(utterance, alpha), "price")


def parallel():
    return lambda alpha: prices.listener(5, alpha).support()


def sequential():
    return lambda alpha: rp.Infer(prices.hearing(5, alpha), enumeration="sequential")


def jit():
    return jax.jit(lambda alpha: rp.expectation(prices.listener(5, alpha), "price"))


def cache_hit():
    prices.listener(5)
    return lambda _: prices.listener(5)


def _of_a_result(report):
    """The result comes from the cache, so only the report is timed."""
    dist = prices.listener(5)
    return lambda _: report(dist)


def marginalize():
    return _of_a_result(lambda d: rp.marginalize(d, lambda w: w["price"] > 5).support())


def summary():
    return _of_a_result(rp.summary)


def to_arviz():
    return _of_a_result(rp.to_arviz)


def viz():
    return _of_a_result(lambda dist: rp.viz(dist).savefig(io.BytesIO()))


def table():
    return lambda alpha: rp.table(heard_price, range(prices.SIZE), alpha=alpha)


def sweep_100():
    return lambda alpha: rp.sweep(heard_price, [5], alpha=np.linspace(1, alpha, 100))


def forward_1000():
    return lambda _: rp.Infer(prices.draw_state, "forward", samples=1000, seed=0)


def rejection_100():
    return lambda alpha: rp.Infer(prices.hearing(5, alpha), "rejection", samples=100, seed=0)


def mcmc_1000():
    return lambda alpha: rp.Infer(prices.hearing(5, alpha), "MCMC", samples=1000, seed=0)


def nuts_1000():
    def model():
        alpha = rp.uniform(0, 5)
        rp.observe(heard_price(5, alpha), 4)
        return alpha

    return lambda _: rp.Infer(model, "MCMC", samples=1000, seed=0)


def fit():
    def fit_simulated(alpha):
        truth = rp.table(heard_price, range(0, prices.SIZE, prices.SIZE // 10), alpha=alpha)
        data = pd.DataFrame({"n": (100 * truth).round().astype(int).to_series()}).reset_index()
        options = {"response": "outcome", "count": "n", "seed": 0, "progress": False}
        return rp.fit(heard_price, data, priors={"alpha": Uniform(0, 5)}, **options)

    return fit_simulated


def notebook_cell():
    shell = InteractiveShell.instance()

    def run(alpha):
        cell = f"{source_at_size()}\nshown = listener(5, {alpha})._repr_html_()"
        shell.run_cell(cell, store_history=True).raise_error()

    return run


def translate():
    """The program has `SIZE` copies of the model, of 40 lines each."""
    text = "".join(
        f"var f{n} = function() {{\n{PROGRAM.read_text()}}}\nf{n}()\n" for n in range(prices.SIZE)
    )
    Path("long.wppl").write_text(text)
    return lambda _: translate_files([Path("long.wppl")])


def translated():
    program = rp.load_webppl(PROGRAM, size=prices.SIZE)

    def ask(alpha):
        program.alpha = alpha
        return program.listener(5).support()

    return ask


def _command(*arguments):
    command = [sys.executable, "-m", "rsa_ppl.cli", *arguments]
    return lambda _: subprocess.run(command, check=True, capture_output=True)


def command_help():
    return _command("--help")


def command_python():
    Path("model.py").write_text(source_at_size())
    return _command("run", "model.py")


def command_webppl():
    return _command("run", str(PROGRAM), "--set", f"size={prices.SIZE}")


FEATURES = {
    feature.__name__: feature
    for feature in (
        *(parallel, sequential, jit, cache_hit, marginalize, summary, to_arviz, viz, table),
        *(sweep_100, forward_1000, rejection_100, mcmc_1000, nuts_1000, fit, notebook_cell),
        *(translate, translated, command_help, command_python, command_webppl),
    )
}

"""Fits three published data sets: python tests/fitting/reproduce.py FOLDER [STUDY ...].

FOLDER holds the CSV files that docs/fitting.md describes. They are their authors' work, and are not
distributed with this package. The exit status is 1 if a figure falls short.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
from numpyro.distributions import Beta, Dirichlet, Uniform

from rsa_ppl import (
    Categorical,
    Infer,
    cache,
    categorical,
    condition,
    expectation,
    factor,
    flip,
    marginalize,
    observe,
    uniform_draw,
)
from rsa_ppl.fitting import fit, log_bayes_factor, log_marginal_likelihood, per, predictions
from rsa_ppl.models import redundant_modifiers


def qing_franke(folder):
    """Qing and Franke (2015): does the literal listener attend to salience?"""
    data = pd.read_csv(folder / "reference-game-counts.csv")
    salience = data[data.task == "salience"]
    objects, words = salience.response.tolist(), ["blue", "circle", "green", "square"]

    @cache
    def literal_listener(word, weights):
        def model():
            referent = categorical(weights, objects)
            condition(word in referent.split("_"))
            return referent

        return Infer(model)

    def speaker(stimulus, alpha, cost, weights):
        def model():
            word = uniform_draw(words)
            paid = cost if word in ("blue", "green") else 0
            factor(alpha * (literal_listener(word, weights).score(stimulus) - paid))
            return word

        return Infer(model)

    fits = {
        name: fit(
            partial(speaker, weights=weights),
            data[data.task == "production"],
            response="response",
            count="count",
            priors={"alpha": Uniform(0, 10), "cost": Uniform(-1, 1)},
        )
        for name, weights in {"uniform": [1, 1, 1], "salience": salience["count"].tolist()}.items()
    }
    ranking = az.compare(fits)
    print(az.summary(fits["uniform"], round_to=3), ranking, sep="\n")
    print("log marginal likelihood", log_marginal_likelihood(fits["uniform"]))
    print("log Bayes factor", log_bayes_factor(fits["uniform"], fits["salience"]))
    return ranking.index[0] == "uniform"


def degen(folder):
    """Degen, Hawkins, Graf, Kreiss and Goodman (2020), Experiment 1. They report r = .99."""

    def mentioned(utterance):
        return {"blue": "color", "small": "size", "small blue": "size_color"}.get(
            utterance, "other"
        )

    def speaker(sufficient, distractors, sharing, alpha, color, size, cost_color, cost_size):
        alike = "small red" if sufficient == "color" else "big blue"
        scene = ["small blue"] + [alike] * sharing + ["big red"] * (distractors - sharing)
        return redundant_modifiers.speaker1(
            "small blue",
            scene=scene,
            alpha=alpha,
            color_value=color,
            size_value=size,
            cost_color=cost_color,
            cost_size=cost_size,
        )

    result = fit(
        speaker,
        folder / "overinformativeness-production.csv",
        response="utterance",
        field=mentioned,
        priors={
            "alpha": Uniform(0, 40),
            "color": Uniform(0.5, 1),
            "size": Uniform(0.5, 1),
            "cost_color": Uniform(0, 5),
            "cost_size": Uniform(0, 5),
        },
    )
    table = predictions(result).table.query("utterance != 'other'")
    r = table.predicted.corr(table.observed)
    print(az.summary(result, round_to=3), f"r = {r:.4f} over {len(table)} cells", sep="\n")
    return r >= 0.98


def yoon(folder):
    """Yoon, Tessler, Goodman and Frank (2020), with the semantics free. They report r² = .97."""
    judgements = pd.read_csv(folder / "politeness-semantics.csv").sort_values("state")
    utterances, states = sorted(set(judgements.utterance)), [0, 1, 2, 3]
    phis = [step / 40 for step in range(40)]

    def utterance_prior(cost):
        utterance = uniform_draw(utterances)
        factor(-cost if utterance.startswith("not_") else -1)
        return utterance

    @cache
    def literal_listener(utterance, semantics):
        def model():
            state = uniform_draw(states)
            condition(flip(semantics[utterance][state]))
            return state

        return Infer(model)

    @cache
    def speaker1(state, phi, alpha, cost, semantics):
        def model():
            utterance = utterance_prior(cost)
            heard = literal_listener(utterance, semantics)
            factor(alpha * (phi * heard.score(state) + (1 - phi) * expectation(heard)))
            return utterance

        return Infer(model)

    @cache
    def listener(utterance, alpha, cost, semantics):
        def model():
            state, phi = uniform_draw(states), uniform_draw(phis)
            observe(speaker1(state, phi, alpha, cost, semantics), utterance)
            return {"state": state, "phi": phi}

        return Infer(model)

    def speaker2(state, goal, weights, phi, alpha, cost, semantics):
        def model():
            utterance = utterance_prior(cost)
            heard = listener(utterance, alpha, cost, semantics)
            informative = marginalize(heard, "state").score(state)
            social = expectation(heard, "state")
            presentational = marginalize(heard, "phi").score(phi)
            utility = weights[0] * informative + weights[1] * social + weights[2] * presentational
            factor(alpha * utility)
            return utterance

        return Infer(model)

    result = fit(
        speaker2,
        folder / "politeness-production.csv",
        response="utterance",
        priors={
            "alpha": Uniform(0, 20),
            "cost": Uniform(1, 10),
            "weights": per("goal", Dirichlet(np.ones(3))),
            "phi": per("goal", Categorical(vs=phis)),
            "semantics": {
                utterance: Beta(rows.yes.to_numpy() + 1.0, (rows.total - rows.yes).to_numpy() + 1.0)
                for utterance, rows in judgements.groupby("utterance")
            },
        },
    )
    found = predictions(result)
    print(az.summary(result, var_names=["alpha", "cost", "weights", "phi"], round_to=3))
    print(f"r² = {found.r2:.4f} over {len(found.table)} cells")
    return found.r2 >= 0.95


STUDIES = {study.__name__: study for study in (qing_franke, degen, yoon)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    arguments = parser.parse_args()
    if not set(arguments.studies) <= set(STUDIES):
        parser.error(f"the studies are {', '.join(STUDIES)}")
    reached = []
    for name in arguments.studies or STUDIES:
        start, cpu = time.perf_counter(), time.process_time()
        reached.append(STUDIES[name](arguments.folder))
        seconds = f"{time.perf_counter() - start:.0f} s ({time.process_time() - cpu:.0f} s of CPU)"
        print(f"{name}: {'reproduced' if reached[-1] else 'NOT reproduced'} in {seconds}\n")
    sys.exit(not all(reached))

"""Data as people save it, and the mistakes that are caught before any sampling."""

import enum
import io

import numpy as np
import pandas as pd
import pytest
from fitting.games import PRIORS, PRODUCTION, speaker
from numpyro.distributions import Beta, Poisson, Uniform

from rsa_ppl import Bernoulli, Categorical, ModelError, fit
from rsa_ppl.fitting import DataError, Task, find_map, per, read_table

SCALES = {"café": 1.0, "none": 2.0, "NA": 3.0}
WORDS = ["null", "it wasn't bad", "NA"]
CLEAN = """\
word,setting,polite,weight,n
null,café,True,0.5,3
it wasn't bad,none,False,1.25,4
NA,NA,True,0.5,5
null,none,False,2,1
"""
EXPECTED = np.log([1.5 / 4.5, 1 / 5.5, 2 / 5.5, 4 / 7]) @ [3, 4, 5, 1]


def chooser(setting, polite, weight):
    return Categorical([SCALES[setting] * weight + (1 if polite is True else 0), 1, 2], WORDS)


def likelihood(agent, data, response="word", **options):
    return find_map(agent, data, response=response, priors={}, **options).log_likelihood


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "data.csv"
    path.write_bytes(text.encode(encoding))
    return path


def with_row_names(text, title):
    header, *rows = text.splitlines()
    return "\n".join([title + header, *(f'"{i}",{row}' for i, row in enumerate(rows, 1))])


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "write.csv": with_row_names(CLEAN, '"",'),
    "write.table": with_row_names(CLEAN, ""),
    "spaces": CLEAN.replace(",", " , "),
    "upper case": CLEAN.upper(),
    "curly quote": CLEAN.replace("'", "\u2019"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title": "Experiment 1, second run\nword\n\n" + CLEAN,
    "padded title": "Experiment 1;;;;\n;;;;\n" + CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padding of NULs": CLEAN.replace("null", "null\0"),
    "counts with a point": CLEAN.replace(",3\n", ",3.0\n"),
    "unobserved labels": CLEAN + "other,nowhere,True,1,0\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(variant, tmp_path):
    path = saved(tmp_path, VARIANTS[variant])
    assert likelihood(chooser, path, count="n") == pytest.approx(EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_the_encodings_of_spreadsheets(encoding, tmp_path):
    path = saved(tmp_path, CLEAN, encoding)
    assert likelihood(chooser, str(path), count="n") == pytest.approx(EXPECTED)


def test_labels_that_pandas_took_for_missing_are_traced_to_it():
    intact = pd.read_csv(io.StringIO(CLEAN + ",,,,\n"), keep_default_na=False)
    assert likelihood(chooser, intact, count="n") == pytest.approx(EXPECTED)
    with pytest.raises(DataError, match=r"row 2: .* keep_default_na=False"):
        likelihood(chooser, pd.read_csv(io.StringIO(CLEAN)), count="n")


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@pytest.mark.parametrize(
    "outcomes, cell",
    [
        ([True, False], "TRUE"),
        ([True, False], "1"),
        ([True, False], "yes"),
        ([1, 0], "TRUE"),
        ([1, True], "1"),
        (["1", 1], "1"),
        (["2", "3"], "2.0"),
        ([0.1 + 0.2, 0.4], "0.3"),
        ([-3, 3], "\u22123"),
        ([1200, 1], "1\u00a0200"),
        ([None, "some"], "None"),
        (["a", "A"], " a "),
        (list(Colour), "red"),
        ([{"size": 1}, {"size": 2}], "{'size': 1}"),
    ],
)
def test_responses_are_matched_to_the_agents_values(outcomes, cell, tmp_path):
    path = saved(tmp_path, f"word\n{cell}\n")
    assert likelihood(lambda: Categorical([1, 3], outcomes), path) == pytest.approx(np.log(0.25))


@pytest.mark.parametrize(
    "own, cell",
    [
        ("Blue Circle", "blue_circle "),
        ("7", "7"),
        (7, "7.0"),
        (0.1 + 0.2, "0.3"),
        (Colour.BLUE, "Blue"),
        (None, "None"),
        ("true", "TRUE"),
        ((1, 2), '"(1, 2)"'),
    ],
)
def test_conditions_are_matched_to_the_agents_values(own, cell, tmp_path):
    def agent(context):
        return Bernoulli(0.25 if context == own and type(context) is type(own) else 0.5)

    path = saved(tmp_path, f"context,word\n{cell},true\n")
    assert likelihood(agent, path) == pytest.approx(np.log(0.25))


def test_records_in_a_dataframe_and_participants_spelt_two_ways():
    data = pd.DataFrame(
        {
            "state": [{"scale": 1}, {"scale": 1}, {"scale": 1}, {"scale": 0.5}],
            "who": ["ann", " Ann", "ann", "bo"],
            "word": [True, True, False, True],
        }
    )
    priors = {"p": per("who", Beta(2, 2))}
    mode = find_map(
        lambda state, p: Bernoulli(p * state["scale"]), data, response="word", priors=priors
    )
    assert mode.parameters["p"].to_dict() == pytest.approx({"ann": 3 / 5, "bo": 2 / 3}, abs=1e-5)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("it wasn't bad,", ",", "line 3: the cell is empty"),
        ("it wasn't bad", "fine", "line 3: 'fine' is not an outcome"),
        ("café", "kafe", "line 2: setting='kafe'.* KeyError"),
        ("1.25", "n/a", "line 3: 'n/a' marks a missing value"),
        ("1.25", '"1,250"', "line 3: '1,250' may be 1250 or"),
        (",4\n", ",1.000\n", "line 3: '1.000' may be 1000 or"),
        (",4\n", ",-4\n", "line 3: '-4' is not a count"),
        (",4\n", ",4,5\n", "line 3 has 6 cells"),
        (",2,1\n", ",2,1\nTotal,,,,13\n", "line 6: the cell is empty"),
        ("weight,n", "weight,weight", "Unknown column 'n'"),
        ("polite,", "word,", "2 columns named 'word'"),
        ("polite,", "kind,", "takes 'polite', with neither a prior nor a column"),
        (CLEAN, "", "is empty"),
        (CLEAN, CLEAN.splitlines()[0], "no rows"),
    ],
)
def test_what_cannot_be_read_is_named_by_line(old, new, message, tmp_path):
    with pytest.raises(DataError, match=message):
        likelihood(chooser, saved(tmp_path, CLEAN.replace(old, new)), count="n")


def test_a_label_that_fits_two_outcomes_is_not_guessed():
    with pytest.raises(DataError, match="'ab' may be 'AB' or 'Ab'"):
        likelihood(lambda: Categorical(vs=["Ab", "AB"]), pd.DataFrame({"word": ["ab"]}))


@pytest.mark.parametrize(
    "cells, message",
    [
        (["social", "socail"], "row 1: the agent knows 'social', but not 'socail'"),
        ([1, 2, "about 3"], "row 2: 'about 3' stands among numbers"),
    ],
)
def test_a_slip_that_the_agents_else_would_hide_is_pointed_out(cells, message):
    def agent(goal):
        return Bernoulli(0.25 if goal == "social" else 0.5)

    with pytest.warns(UserWarning, match=message):
        likelihood(agent, pd.DataFrame({"goal": cells, "word": True}))
    likelihood(agent, pd.DataFrame({"goal": ["social", "antisocial"], "word": True}))


def test_impossible_responses_are_named_with_the_remedy():
    data = PRODUCTION.assign(n=PRODUCTION.n + (PRODUCTION.index == 2))
    with pytest.raises(DataError, match=r"(?s)row 2: 'green' for referent='blue_circle'.*lapse="):
        fit(speaker, data, response="word", count="n", priors=PRIORS)


def test_a_lapse_rate_does_not_hide_a_condition_without_an_answer():
    data = PRODUCTION.replace("green_square", "red_star")
    with pytest.raises(DataError, match="rows 6, 7: referent='red_star'"):
        find_map(speaker, data, response="word", count="n", priors=PRIORS, lapse=0.1)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"priors": {"alpha": Uniform(0, 1)}}, "takes 'cost', with neither a prior nor a column"),
        ({"priors": PRIORS | {"wieghts": 1}}, "Did you mean 'weights'"),
        ({"priors": PRIORS | {"lapse": Beta(1, 9)}}, "write lapse='lapse'"),
        ({"priors": PRIORS | {"cost": [0, 1]}}, "must be a distribution"),
        ({"priors": PRIORS | {"cost": Poisson(1)}}, "cannot be summed out"),
        ({"priors": PRIORS | {"cost": lambda top: Uniform(0, top)}}, "only those before it"),
        ({"priors": PRIORS | {"cost": per("item", Uniform(0, 1))}}, "Unknown column 'item'"),
        ({"response": "said"}, "Unknown column 'said'"),
        ({"counts": "n"}, "Did you mean 'count'"),
        ({"lapse": 1.5}, "from 0 to 1"),
        ({"slider": (0, 100)}, "Ratings need noise"),
        ({"chains": 0}, "at least 1"),
        ({"data": [1, 2]}, "a DataFrame or the path"),
        ({"agent": lambda referent, alpha, cost: alpha * cost}, "returns a number"),
        (
            {"agent": lambda alpha, cost: Bernoulli([0.5][int(alpha)])},
            "a number that JAX is tracing",
        ),
        ({"agent": {"a": Task(speaker, PRODUCTION, response="word")}}, "inside each Task"),
    ],
)
def test_mistakes_in_the_call(change, message):
    call = {
        "agent": speaker,
        "data": PRODUCTION,
        "response": "word",
        "count": "n",
        "priors": PRIORS,
    }
    with pytest.raises(ModelError, match=message):
        fit(**call | change)


def test_a_record_outcome_needs_a_field():
    with pytest.raises(DataError, match="field='size'"):
        likelihood(lambda: Categorical(vs=[{"size": 1}]), pd.DataFrame({"word": [1]}))


def test_ratings_in_percent_need_the_ends_of_the_slider():
    data = pd.DataFrame({"asked": [True], "word": [80]})
    with pytest.raises(DataError, match=r"slider=\(0, 100\)"):
        likelihood(lambda: Bernoulli(0.5), data, noise=0.1, probability_of="asked")


def test_read_table_gives_plain_values(tmp_path):
    path = saved(tmp_path, "My study\n" + VARIANTS["decimal commas"])
    row = {"word": "NA", "setting": "NA", "polite": True, "weight": 0.5, "n": 5}
    assert read_table(path)[2] == row

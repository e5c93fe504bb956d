"""Draws the pictures of docs/gallery.md: `python docs/gallery/make.py [NAME ...]`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rsa_ppl import marginalize, table, viz, viz_curve
from rsa_ppl.models import (
    comparison_class,
    free_choice,
    generics,
    gradable_adjectives,
    hyperbole,
    incremental_production,
    irony,
    lexical_uncertainty,
    metaphor,
    plural_predication,
    polite_irony,
    questions_and_answers,
    recursive_reasoning,
    redundant_modifiers,
    scalar_implicature,
    scope_ambiguity,
    self_presentation,
    uncertain_speaker,
    vanilla_rsa,
)


def labelled(figure: Figure, **labels: str) -> Figure:
    figure.axes[0].set(**labels)
    return figure


def chances(function: Callable[..., dict], **options: Any) -> Figure:
    """A curve for each probability that `function` returns."""
    return labelled(viz_curve(function, **options), ylabel="probability")


PICTURES: dict[str, Callable[[], Figure]] = {
    "comparison_class": lambda: viz(
        {word: comparison_class.default_query(utterance=word) for word in ["tall", "short"]},
        fields="comparison",
        title="A basketball player, called tall or short",
    ),
    "free_choice": lambda: viz(
        table(
            free_choice.listener, list(free_choice.MEANINGS), range(3), outcomes=free_choice.STATES
        ).sel(message="may apple or pear"),
        title='"You may take an apple or a pear"',
    ),
    "generics": lambda: chances(
        lambda prevalence: {
            feature: generics.speaker1(prevalence, feature).prob("generic")
            for feature in generics.FEATURES
        },
        prevalence=generics.PREVALENCES,
        title="The chance that the generic is endorsed",
    ),
    "gradable_adjectives": lambda: viz(
        {word: gradable_adjectives.default_query(utterance=word) for word in ["tall", "silence"]},
        title='"He is tall", against saying nothing',
    ),
    "hyperbole": lambda: viz(hyperbole.default_query(), title='"The kettle cost 10,000 dollars"'),
    "incremental_production": lambda: chances(
        lambda cost_word: {
            phrase: incremental_production.default_query(
                cost_word=cost_word, phrases=["dress", phrase]
            ).prob(phrase)
            for phrase in ["red dress", "dress red"]
        },
        cost_word=np.linspace(0, 3, 13),
        title="The chance of a redundant adjective",
    ),
    "irony": lambda: viz(
        {
            "all goals": irony.default_query(),
            "no arousal goal": irony.default_query(qud_weights=[1, 1, 0]),
        },
        fields="weather",
        title='"The weather is terrible"',
    ),
    "lexical_uncertainty": lambda: chances(
        lambda depth: {
            utterance: lexical_uncertainty.listener(utterance, depth).prob("unusual")
            for utterance in ["stopped", "got to stop"]
        },
        depth=range(1, 7),
        title="The chance that the event was unusual",
    ),
    "metaphor": lambda: viz(
        {
            "what is he like?": metaphor.default_query(),
            "is he dangerous?": metaphor.default_query(qud_weights=[8, 1, 1]),
        },
        fields=["category", "dangerous"],
        title='"John is a shark"',
    ),
    "plural_predication": lambda: viz_curve(
        plural_predication.default_query,
        noise=np.linspace(0.25, 6, 24),
        fields="reading",
        title='"The boxes are heavy"',
    ),
    "polite_irony": lambda: labelled(
        viz(
            {
                "literal listener": polite_irony.literal_listener("amazing"),
                "allows for politeness": polite_irony.default_query(qud_weights=[1, 0]),
                "and for irony": polite_irony.default_query(),
            },
            fields="quality",
            title='How good are they, after "your cookies are amazing"?',
        ),
        xlabel="quality, in hearts",
    ),
    "questions_and_answers": lambda: viz(
        table(
            lambda question: marginalize(
                questions_and_answers.pragmatic_answerer(question), "animal"
            ),
            list(questions_and_answers.LABELS),
        ),
        title="The animal whose gate is given",
    ),
    "recursive_reasoning": lambda: viz_curve(
        recursive_reasoning.default_query, depth=range(21), title='"Glasses"'
    ),
    "redundant_modifiers": lambda: chances(
        lambda color_value: {
            "small blue, where size suffices": redundant_modifiers.default_query(
                color_value=color_value
            ).prob("small blue"),
            "small blue, where colour suffices": redundant_modifiers.default_query(
                color_value=color_value, scene=["small blue", "small red", "big red"]
            ).prob("small blue"),
        },
        color_value=np.linspace(0.7, 1, 16),
        title="The chance of a redundant word",
    ),
    "scalar_implicature": lambda: labelled(
        viz(
            {
                "literal": scalar_implicature.literal_listener("some"),
                "pragmatic": scalar_implicature.pragmatic_listener("some"),
            },
            title='"Some of the apples are red"',
        ),
        xlabel="red apples",
    ),
    "scope_ambiguity": lambda: chances(
        lambda success_rate: {
            qud: scope_ambiguity.speaker2(2, success_rate=success_rate, qud_weights=weights).prob(
                "every-not"
            )
            for qud, weights in zip(scope_ambiguity.QUDS, 1 + 17 * np.eye(3))
        },
        success_rate=np.linspace(0.1, 0.9, 17),
        title="Endorsement when two of three horses jumped",
    ),
    "self_presentation": lambda: viz(
        {
            "cares how she seems": self_presentation.default_query(),
            "does not": self_presentation.default_query(presentational=0),
        },
        title="What to say of a poem worth no hearts",
    ),
    "uncertain_speaker": lambda: labelled(
        viz(
            {f"saw {n} of 3": uncertain_speaker.default_query(access=n) for n in [1, 2, 3]},
            title='"Some of the apples are red"',
        ),
        xlabel="red apples",
    ),
    "vanilla_rsa": lambda: viz(
        table(vanilla_rsa.pragmatic_listener, vanilla_rsa.WORDS, outcomes=vanilla_rsa.OBJECTS),
        title="The pragmatic listener",
    ),
}


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        figure = PICTURES[name]()
        figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=100, pil_kwargs={"optimize": 1})

"""The table of checks. A new model needs a file in models/ and a row here."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rsa_ppl import expectation, marginalize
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

from . import references


class Row(NamedTuple):
    query: partial
    reference: Callable
    variant: dict
    """Other arguments, under which the query is checked too."""
    effect: Callable
    """Takes the query, and lists numbers that must rise if the model shows its phenomenon."""

    def __str__(self):
        return f"{self.query.func.__module__.rpartition('.')[2]}.{self.query.func.__name__}"

    def arguments(self, **changes):
        """Every argument of the query, defaults included."""
        parameters = inspect.signature(self.query).parameters
        return {name: parameter.default for name, parameter in parameters.items()} | changes


def chance(dist, **field):
    [(name, value)] = field.items()
    return marginalize(dist, name).prob(value)


NOUN_FIRST = ["dress", "dress red", "hat", "hat blue"]
COLOUR_SUFFICES = ["small blue", "small red", "big red"]

ROWS = [
    Row(
        comparison_class.default_query,
        references.comparison_class,
        {"utterance": "short", "group": "gymnasts"},
        lambda ask: [
            chance(ask(utterance="short"), comparison="people"),
            0.5,
            chance(ask(utterance="tall"), comparison="people"),
        ],
    ),
    Row(
        free_choice.default_query,
        references.free_choice,
        {"message": "may apple", "depth": 1},
        lambda ask: [ask(message="may apple").prob("either"), 0.01, 0.99, ask().prob("either")],
    ),
    Row(
        generics.default_query,
        references.generics,
        {"prevalence": 50, "feature": "lay eggs", "cost": 0.5},
        lambda ask: [
            ask(prevalence=50, feature="are female").prob("generic"),
            0.55,
            0.9,
            ask(prevalence=50, feature="lay eggs").prob("generic"),
            ask(prevalence=5, feature="carry malaria").prob("generic"),
        ],
    ),
    Row(
        gradable_adjectives.default_query,
        references.gradable_adjectives,
        {"utterance": "silence"},
        lambda ask: [
            170,
            expectation(ask(), "threshold"),
            178,
            expectation(ask(), "height"),
            expectation(ask(mean=180), "threshold"),
        ],
    ),
    Row(
        hyperbole.default_query,
        references.hyperbole,
        {"utterance": 501},
        lambda ask: [
            chance(ask(), price=10000),
            0.1,
            chance(ask(utterance=50), annoyed=True),
            0.9,
            chance(ask(), annoyed=True),
        ],
    ),
    Row(
        incremental_production.default_query,
        references.incremental_production,
        {
            "objects": ["red dress", "blue dress", "red hat"],
            "phrases": ["dress", "red dress", "red", "blue dress", "hat", "red hat"],
        },
        lambda ask: [ask(phrases=NOUN_FIRST).prob("dress red"), 0.4, ask().prob("red dress")],
    ),
    Row(
        irony.default_query,
        references.irony,
        {"utterance": "good"},
        lambda ask: [
            chance(ask(qud_weights=[1, 1, 0]), weather="amazing"),
            0.1,
            0.5,
            chance(ask(), weather="amazing"),
        ],
    ),
    Row(
        lexical_uncertainty.default_query,
        references.lexical_uncertainty,
        {"utterance": "stopped", "depth": 1},
        lambda ask: [
            ask(utterance="stopped").prob("unusual"),
            0.2,
            ask(depth=1).prob("unusual"),
            0.9,
            ask().prob("unusual"),
        ],
    ),
    Row(
        metaphor.default_query,
        references.metaphor,
        {"utterance": "person"},
        lambda ask: [
            chance(ask(), category="shark"),
            0.25,
            chance(ask(), dangerous=True),
            chance(ask(qud_weights=[8, 1, 1]), dangerous=True),
        ],
    ),
    Row(
        plural_predication.default_query,
        references.plural_predication,
        {"utterance": "heavy together"},
        lambda ask: [chance(ask(noise=noise), reading="collective") for noise in (8, 2, 0.5)],
    ),
    Row(
        polite_irony.default_query,
        references.polite_irony,
        {"utterance": "okay", "social_qud": "quality"},
        lambda ask: [
            expectation(marginalize(ask(**variant), "state"), "quality")
            for variant in ({"state_weights": [80, 15, 3, 1, 1]}, {}, {"qud_weights": [1, 0]})
        ],
    ),
    Row(
        questions_and_answers.default_query,
        references.questions_and_answers,
        {"question": "animal", "world": questions_and_answers.WORLDS[9]},
        lambda ask: [chance(ask(), animal="dalmatian"), 0.1, 0.6, chance(ask(), animal="poodle")],
    ),
    Row(
        recursive_reasoning.default_query,
        references.recursive_reasoning,
        {"word": "hat", "depth": 3, "faces": ["hat", "hat scarf", "hat scarf beard"]},
        lambda ask: [
            0.499,
            ask(depth=1).prob("hat glasses"),
            0.501,
            *(ask(depth=depth).prob("hat glasses") for depth in (2, 10, 100)),
        ],
    ),
    Row(
        redundant_modifiers.default_query,
        references.redundant_modifiers,
        {"obj": "big red", "scene": [*COLOUR_SUFFICES, "small red"]},
        lambda ask: [
            ask(scene=COLOUR_SUFFICES).prob("small blue"),
            0.2,
            0.5,
            ask().prob("small blue"),
        ],
    ),
    Row(
        scalar_implicature.default_query,
        references.scalar_implicature,
        {"apples": 5},
        lambda ask: [ask().prob(3), 0.05, scalar_implicature.literal_listener("some").prob(3)],
    ),
    Row(
        scope_ambiguity.default_query,
        references.scope_ambiguity,
        {"utterance": "silence"},
        lambda ask: [chance(ask(), scope="surface"), 0.4],
    ),
    Row(
        partial(scope_ambiguity.speaker2, jumped=2),
        references.scope_endorsement,
        {"jumped": 0},
        lambda ask: [
            ask(**context).prob("every-not")
            for context in (
                {"qud_weights": [1, 1, 18]},
                {},
                {"qud_weights": [1, 18, 1]},
                {"success_rate": 0.9},
            )
        ],
    ),
    Row(
        self_presentation.default_query,
        references.self_presentation,
        {"state": 2, "phi": 0.9},
        lambda ask: [
            ask(presentational=0).prob("not amazing"),
            ask().prob("terrible"),
            ask().prob("not amazing"),
        ],
    ),
    Row(
        uncertain_speaker.default_query,
        references.uncertain_speaker,
        {"access": 3},
        lambda ask: [ask(access=3).prob(3), 0.01, 0.25, ask().prob(3), ask(access=1).prob(3)],
    ),
    Row(
        vanilla_rsa.default_query,
        references.vanilla_rsa,
        {"word": "square", "salience_prior": [71, 139, 30]},
        lambda ask: [ask().prob("blue_circle"), 0.5, ask().prob("blue_square")],
    ),
]

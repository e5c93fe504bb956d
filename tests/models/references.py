"""Each model again, as NumPy matrices. Nothing here uses the language.

A reference takes all the arguments of the agent that it checks, reads tables of numbers from the
model's file, and returns `(outcome, probability)` pairs.
"""

from itertools import product

import numpy as np
from scipy import special, stats

from rsa_ppl.models import comparison_class as comparison_data
from rsa_ppl.models import generics as generics_data
from rsa_ppl.models import gradable_adjectives as adjectives_data
from rsa_ppl.models import hyperbole as hyperbole_data
from rsa_ppl.models import irony as irony_data
from rsa_ppl.models import plural_predication as plural_data


def normalize(weights, axis=-1):
    weights = np.asarray(weights, dtype=float)
    return weights / weights.sum(axis, keepdims=True)


def choose(listener, alpha, cost=0.0):
    """The speaker `[..., state, utterance]` who addresses `listener[..., utterance, state]`."""
    return normalize(listener.swapaxes(-1, -2) ** alpha * np.exp(-alpha * np.asarray(cost)))


def pairs(values, weights):
    return list(zip(values, normalize(np.ravel(weights)), strict=True))


def records(**fields):
    return [dict(zip(fields, values)) for values in product(*fields.values())]


def same(values):
    """`[state, state]`: whether two states give the same answer."""
    return np.equal.outer(values, values)


def vanilla_tables(lexicon, adjective, alpha, cost_adjectives, salience):
    """The speaker `[object, word]` and the listener `[word, object]`."""
    speaker = choose(normalize(lexicon), alpha, cost_adjectives * np.asarray(adjective))
    return speaker, normalize(speaker.T * salience)


def vanilla_rsa(word, alpha, cost_adjectives, salience_prior, objects, semantics):
    lexicon = [[1, 0, 1], [1, 0, 0], [0, 1, 0], [0, 1, 1]]
    _, listener = vanilla_tables(lexicon, [1, 0, 1, 0], alpha, cost_adjectives, salience_prior or 1)
    return pairs(objects, listener[["blue", "circle", "green", "square"].index(word)])


def polite_irony(utterance, alpha, value_scale, social_qud, semantics, state_weights, qud_weights):
    answers = np.array([[1, 2, 3, 4, 5], [10, 3, 0, 3, 10]])  # [qud, state]
    phis = np.arange(1, 19) / 20
    literal = normalize(list(semantics.values()))  # [utterance, state]
    epistemic = np.log([same(row) @ literal.T for row in answers])  # [qud, state, utterance]
    social = value_scale * answers[[0, 0] if social_qud == "quality" else [0, 1]] @ literal.T
    phi = phis[:, None, None, None]
    speaker = special.softmax(alpha * (phi * epistemic + (1 - phi) * social[:, None]), axis=-1)
    joint = speaker[..., list(semantics).index(utterance)] * np.outer(qud_weights, state_weights)
    states = [{"quality": quality, "arousal": arousal} for quality, arousal in answers.T.tolist()]
    return pairs(records(phi=phis.tolist(), qud=["quality", "arousal"], state=states), joint)


def scalar_implicature(utterance, alpha, base_rate, apples):
    red = np.arange(apples + 1)
    prior = stats.binom.pmf(red, apples, base_rate)
    speaker = choose(normalize(np.array([red == 0, red > 0, red == apples]) * prior), alpha)
    return pairs(red.tolist(), prior * speaker[:, ["none", "some", "all"].index(utterance)])


def uncertain_speaker(utterance, access, alpha, cost_silence, base_rate):
    red = np.arange(4)
    prior = stats.binom.pmf(red, 3, base_rate)
    joint = prior * stats.hypergeom.pmf(np.arange(access + 1)[:, None], 3, red, access)
    literal = normalize(np.array([red == 0, red > 0, red == 3, red >= 0]) * prior)
    utility = special.xlogy(normalize(joint)[:, None], literal).sum(-1) - [0, 0, 0, cost_silence]
    speaker = special.softmax(alpha * utility, axis=-1)  # [seen, utterance]
    return pairs(range(4), speaker[:, ["none", "some", "all", "silence"].index(utterance)] @ joint)


def hyperbole(utterance, alpha, cost_sharp, price_weights, qud_weights):
    prices = np.array(hyperbole_data.PRICES)
    price, annoyed = prices.repeat(2), np.tile([True, False], len(prices))
    chance = np.repeat(list(hyperbole_data.ANNOYANCE.values()), 4)
    feeling = np.where(annoyed, chance, 1 - chance)
    literal = (prices[:, None] == price) * feeling
    exact, rough, affect = same(price), same(price // 10), same(annoyed)
    quds = np.array([exact, rough, affect, exact & affect, rough & affect])
    speaker = choose(literal @ quds, alpha, cost_sharp * (prices % 2))
    likelihood = qud_weights @ speaker[..., prices.tolist().index(utterance)]
    states = records(price=prices.tolist(), annoyed=[True, False])
    return pairs(states, np.repeat(price_weights, 2) * feeling * likelihood)


def irony(utterance, alpha, weather_weights, qud_weights):
    weathers = irony_data.WEATHERS
    valence, arousal = (
        np.array([[rates[weather], 1 - rates[weather]] for weather in weathers])
        for rates in (irony_data.POSITIVE, irony_data.AROUSED)
    )
    heard = weathers.index(utterance)
    by_weather, by_valence, by_arousal = (
        weight * choose(literal, alpha)[:, heard]
        for weight, literal in zip(qud_weights, [np.eye(5), valence, arousal])
    )
    likelihood = by_weather[:, None, None] + by_valence[:, None] + by_arousal
    prior = np.einsum("w,wv,wa->wva", weather_weights, valence, arousal)
    states = records(weather=weathers, valence=["positive", "negative"], arousal=["high", "low"])
    return pairs(states, prior * likelihood)


def metaphor(utterance, alpha, person_prior, qud_weights, rates):
    rate = np.array([list(row.values()) for row in rates.values()])
    feature = np.stack([rate, 1 - rate], -1).swapaxes(0, 1)  # [feature, category, has it]
    said = (
        np.array(qud_weights)[:, None] * choose(feature, alpha)[..., list(rates).index(utterance)]
    )
    prior = np.einsum("c,ci,cj,ck->cijk", [person_prior, 1 - person_prior], *feature)
    johns = records(category=rates, **dict.fromkeys(rates["person"], (True, False)))
    return pairs(johns, prior * sum(np.ix_(*said)))


def _scope_joint(alpha, success_rate, inverse_prior, qud_weights):
    """`[utterance, jumped, scope]`"""
    jumped = np.arange(4)
    literal = normalize([[jumped == 0, jumped >= 0], [jumped < 3, jumped >= 0]])
    quds = np.array([same(jumped), same(jumped == 3), same(jumped == 0)])
    speaker = choose(np.einsum("cus,qst->qcut", literal, quds), alpha)
    prior, scopes = stats.binom.pmf(jumped, 3, success_rate), [1 - inverse_prior, inverse_prior]
    return np.einsum("qcsu,q,c,s->usc", speaker, qud_weights, scopes, prior)


def scope_ambiguity(utterance, **parameters):
    joint = _scope_joint(**parameters)[["every-not", "silence"].index(utterance)]
    return pairs(records(jumped=range(4), scope=["surface", "inverse"]), joint)


def scope_endorsement(jumped, **parameters):
    listener = normalize(_scope_joint(**parameters).sum(-1))
    return pairs(["every-not", "silence"], listener[:, jumped])


def gradable_adjectives(utterance, alpha, cost, mean, sd):
    heights = adjectives_data.HEIGHTS
    prior = stats.norm.pdf(heights, mean, sd)
    tall = np.less_equal.outer(heights, heights)  # [threshold, height]
    speaker = choose(normalize(np.stack([tall, np.ones_like(tall)], 1) * prior), alpha, [cost, 0])
    joint = prior * speaker[..., ["tall", "silence"].index(utterance)]
    return pairs(records(threshold=heights, height=heights), joint)


def comparison_class(utterance, group, alpha, people_prior, groups):
    heights, classes = comparison_data.HEIGHTS, ["people", group]
    priors = np.array([stats.norm.pdf(heights, *groups[name].values()) for name in classes])
    tall = np.less.outer(comparison_data.THRESHOLDS, heights)
    lexicon = np.stack([tall, ~tall, np.ones_like(tall)], 1)  # [threshold, utterance, height]
    speaker = choose(normalize(lexicon * priors[:, None, None]), alpha)
    likelihood = speaker[..., ["tall", "short", "silence"].index(utterance)].sum(1)
    joint = likelihood * np.outer([people_prior, 1 - people_prior], priors[1])
    return pairs(records(comparison=classes, height=heights), joint)


def plural_predication(utterance, alpha, noise, collective_prior, costs):
    light, heavy = plural_data.WEIGHTS
    count = np.arange(4)  # Of heavy boxes.
    prior, total = stats.binom.pmf(count, 3, 0.5), heavy * count + light * (3 - count)
    joint = np.zeros((2, 4))
    for each, threshold in product([count >= 0, count == 3], plural_data.TOTAL_THRESHOLDS):
        together = stats.norm.sf(threshold, total, noise)
        lexicons = np.array([[bare, each, together, count >= 0] for bare in (together, each)])
        speaker = choose(normalize(lexicons * prior), alpha, list(costs.values()))
        joint += speaker[..., list(costs).index(utterance)]
    joint *= np.outer([collective_prior, 1 - collective_prior], prior)
    return pairs(records(reading=["collective", "distributive"], total=total.tolist()), joint)


def generics(prevalence, feature, alpha, cost, features):
    present, a, b = features[feature].values()
    shares = np.array([0, *generics_data.PREVALENCES]) / 100
    prior = np.array([1 - present, *present * normalize(stats.beta.pdf(shares[1:], a, b))])
    # With a uniform threshold, the generic is true as often as the feature is prevalent.
    speaker = choose(normalize([prior * shares, prior]), alpha, [cost, 0])
    return pairs(["generic", "silence"], speaker[prevalence // 5])


def lexical_uncertainty(utterance, depth, alpha, usual_prior, costs):
    prior, cost = np.array([usual_prior, 1 - usual_prior]), list(costs.values())
    lexicons = np.array([[*two, [1, 1]] for two in product([[1, 1], [1, 0], [0, 1]], repeat=2)])
    listener = normalize(choose(normalize(lexicons * prior), alpha, cost).sum(0).T * prior)
    for _ in range(depth - 1):
        listener = normalize(choose(listener, alpha, cost).T * prior)
    return pairs(["usual", "unusual"], listener[list(costs).index(utterance)])


def self_presentation(
    state, phi, informative, social, presentational, alpha, cost_negation, semantics
):
    hearts, phis = np.arange(4), np.arange(1, 10)[:, None, None] / 10
    cost = cost_negation * np.repeat([0, 1], 4)
    literal = normalize(list(semantics.values()))
    utility = phis * np.log(literal.T) + (1 - phis) * (literal @ hearts)
    listener = normalize(special.softmax(alpha * utility - cost, axis=-1), axis=(0, 1))
    of_state, of_phi = listener.sum(0), listener.sum(1)  # [state or phi, utterance]
    utility = (
        informative * np.log(of_state[state])
        + social * (hearts @ of_state)
        + presentational * np.log(of_phi[round(10 * phi) - 1])
    )
    return pairs(semantics, np.exp(alpha * utility - cost))


def redundant_modifiers(obj, alpha, cost_size, cost_color, size_value, color_value, scene):
    sizes, colors = np.array([name.split() for name in scene]).T
    size_fit = np.where(same(sizes), size_value, 1 - size_value)
    color_fit = np.where(same(colors), color_value, 1 - color_value)
    meanings = {
        **{word: (fit, cost_size) for word, fit in zip(sizes.tolist(), size_fit)},
        **{word: (fit, cost_color) for word, fit in zip(colors.tolist(), color_fit)},
        **{name: (fit, cost_size + cost_color) for name, fit in zip(scene, size_fit * color_fit)},
    }
    fits, costs = map(np.array, zip(*meanings.values()))
    literal = special.softmax(fits, axis=-1)[:, scene.index(obj)]
    return pairs(meanings, literal**alpha * np.exp(-costs))


def incremental_production(obj, said, alpha, cost_word, objects, phrases):
    """The chain rule, over the table of which phrases are true of which objects."""
    words = [[*phrase.split(), "."] for phrase in phrases]
    truth = np.array([[all(w in name for w in p.split()) for name in objects] for p in phrases])

    def weight(prefix):
        fit = truth[[phrase[: len(prefix)] == prefix for phrase in words]].mean(0)
        cost = cost_word * (prefix[-1] != ".")
        return normalize(fit)[objects.index(obj)] ** alpha * np.exp(-alpha * cost)

    def step(phrase, n):
        rivals = {other[n] for other in words if other[:n] == phrase[:n]}
        own = weight(phrase[: n + 1])
        return own and own / sum(weight([*phrase[:n], word]) for word in rivals)

    return pairs(phrases, [np.prod([step(p, n) for n in range(len(p))]) for p in words])


def questions_and_answers(question, world, alpha_question, alpha_answer):
    # Naming the goal's gate settles it. Naming another's leaves three gates of four.
    informant = normalize(np.where(np.eye(4), 1, 1 / 3) ** alpha_answer)  # [goal, animal named]
    gain = np.log(np.where(np.eye(4), 4, 4 / 3))
    answerer = normalize(np.tri(4)) @ informant  # [question, animal named]
    questioner = special.softmax(alpha_question * gain @ answerer.T, axis=-1)
    goals = questioner[:, ["dalmatian", "dog", "pet", "animal"].index(question)]
    answers = [{"animal": animal, "gate": gate} for animal, gate in world.items()]
    return pairs(answers, goals @ informant)


def recursive_reasoning(word, depth, alpha, faces):
    words = list(dict.fromkeys(" ".join(faces).split()))
    listener = normalize([[word in face for face in faces] for word in words])
    for _ in range(depth):
        listener = normalize(choose(listener, alpha).T)
    return pairs(faces, listener[words.index(word)])


def free_choice(message, depth):
    def best(matrix):
        return normalize(np.isclose(matrix, matrix.max(-1, keepdims=True)))

    truth = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 1]])  # [message, state]
    listener = normalize(truth)
    for _ in range(depth):
        sent = best(np.where(truth, listener, -1).T).T
        listener = np.where(sent.any(-1, keepdims=True), best(sent), normalize(truth))
    heard = ["may apple", "may pear", "may apple or pear"].index(message)
    return pairs(["only apple", "only pear", "either"], listener[heard])

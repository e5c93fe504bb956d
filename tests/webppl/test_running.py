import math

import jax
import pandas as pd
import pytest
from scipy import special

from rsa_ppl import Uniform, fit, load_webppl, probs
from rsa_ppl.webppl import run_files

GAME = """
var alpha = 1
var meanings = {glasses: ['a', 'b'], hat: ['a']}
var literalListener = cache(function(word) {
  Infer({model: function() {
    var face = uniformDraw(['a', 'b'])
    condition(_.includes(meanings[word], face))
    return face
  }})
})
var speaker = function(face, cost) {
  Infer({model: function() {
    var word = uniformDraw(['glasses', 'hat'])
    factor(alpha * literalListener(word).score(face) - (word == 'hat' ? Math.pow(cost, 2) : 0))
    return word
  }})
}
viz(speaker('a', 0))
"""

COIN = """
var model = function() {
  var p = uniformDrift({a: 0, b: 1, width: 0.3})
  mapData({data: [3, 4]}, function(k) { observe(Binomial({p: p, n: 10}), k) })
  return p
}
"""


def hat_probability(alpha, cost):
    return special.expit(alpha * math.log(2) - cost**2)


def test_a_loaded_program_gives_its_agents_and_prints_nothing(save, capsys):
    game = load_webppl(save(GAME), alpha=3)
    assert game.literalListener is game.literal_listener
    assert game.speaker("a", 0.5).prob("hat") == pytest.approx(hat_probability(3, 0.5))
    game.alpha = 2
    assert game.speaker("a", 0.5).prob("hat") == pytest.approx(hat_probability(2, 0.5))
    assert capsys.readouterr().out == ""
    with pytest.raises(AttributeError, match="literal_listener"):
        _ = game.listener


def test_a_loaded_agent_has_a_gradient(save):
    game = load_webppl(save(GAME))

    def hat(cost):
        return probs(lambda face: game.speaker(face, cost), ["a"], outcomes=["hat"])[0, 0]

    p = hat_probability(1, 0.5)
    assert jax.grad(hat)(0.5) == pytest.approx(-p * (1 - p), rel=1e-5)


def test_a_loaded_function_keeps_its_meaning_on_new_kinds_of_argument(save):
    program = load_webppl(save("var f = function(a, b) { a ? a + (b || 1) : 'no' }; f(1, 2)"))
    assert [program.f("x", 2.0), program.f([], 2), program.f(2)] == ["x2", "2", 3]


def test_values_replace_define_and_reach_argv(run):
    values = {"alpha": 2, "rows": pd.DataFrame({"n": [1, 2]}), "name": "x"}
    program = "var alpha = 1; [alpha, _.map(rows, 'n'), argv.name, argv.absent]"
    assert run(program, values=values) == [[2, [1, 2], "x", None]]


def test_several_files_are_one_program_with_data_beside_it(save, capsys):
    save("word,n\nhat,2\nglasses,3\n", "counts.csv")
    save('{"scale": 10}', "settings.json")
    library = save("var total = function(rows) { sum(_.map(rows, 'n')) }", "library.wppl")
    main = save("total(csv.read('counts.csv')) * json.read('settings.json').scale")
    run_files([library, main])
    assert capsys.readouterr().out == "50\n"


def test_each_run_has_its_own_global_store(run):
    program = "globalStore.n = (globalStore.n || 0) + 1"
    assert run(program) == run(program) == [1]


def test_text_output_and_plots(save, tmp_path, capsys):
    program = """display({a: [1, 'x', undefined], b: 2.0}); console.log('n', 1)
    viz.table(Infer(function() { flip(0.25) })); viz.bar(['a', 'b'], [1, 2])"""
    earlier = save("mine", "plot.png")
    run_files([save(program)], plots=tmp_path)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert " ".join(rows[0]) == "{a: [1, 'x', undefined], b: 2}"
    assert all(row in rows for row in (["n", "1"], ["True", "0.25"], ["b", "2"]))
    assert earlier.read_text() == "mine"
    assert all((tmp_path / f"plot-{n}.png").read_bytes()[1:4] == b"PNG" for n in (2, 3))


@pytest.mark.parametrize("options", ["method: 'MCMC', burn: 200", "method: 'rejection'"])
def test_sampling_finds_the_posterior_mean(run, options):
    program = COIN + f"expectation(Infer({{{options}, samples: 400, model}}))"
    assert run(program, seed=1) == [pytest.approx(8 / 22, abs=0.03)]


def test_forward_sampling_is_repeatable(run):
    program = """var d = Infer({method: 'forward', samples: 500}, function() {
      T.get(dirichlet(ones([4, 1])), 0) });
    [d.samples.length, expectation(d)]"""
    assert run(program, seed=1) == run(program, seed=1) == [[500, pytest.approx(0.25, abs=0.03)]]


def test_ais_estimates_the_evidence(run):
    exact = math.log(math.comb(10, 3) * math.comb(10, 4)) + special.betaln(8, 14)
    program = COIN + "AIS(model, {steps: 40, samples: 30})"
    assert run(program, seed=1) == [pytest.approx(exact, abs=0.3)]


def test_without_a_method_only_a_continuous_draw_starts_sampling(run):
    program = "var f = function(x) { expectation(Infer(function() { x ? gaussian(3, 1) : 2 })) }; "
    assert run(program + "[f(false), f(true)]", seed=1) == [[2, pytest.approx(3, abs=0.1)]]


def test_a_loaded_agent_can_be_fitted(save):
    game = load_webppl(save(GAME))
    hats = round(2000 * hat_probability(1, 0.8))
    data = pd.DataFrame({"face": "a", "word": ["hat", "glasses"], "n": [hats, 2000 - hats]})
    options = {"response": "word", "count": "n", "chains": 2, "draws": 400, "progress": False}
    result = fit(game.speaker, data, priors={"cost": Uniform(0, 2)}, **options)
    assert float(result.posterior["cost"].mean()) == pytest.approx(0.8, abs=0.02)

import ast
import runpy
from pathlib import Path

import pytest

from rsa_ppl import explain
from rsa_ppl.webppl import translate_files

CASES = Path(__file__).parent / "cases"


def test_a_model_reads_as_if_written_by_hand(translate):
    python = translate(
        """// Who is meant?
var faces = [{hat: true, glasses: true}, {hat: false, glasses: true}]
var costs = {hat: 1, // Rare.
             glasses: 0}

var literalListener = cache(function(word) {
  Infer({model: function() {
    var face = uniformDraw(faces)
    condition(face[word]) // Literally.
    return face
  }})
})
var total = sum(map(function(word) { costs[word] * 2 }, _.keys(costs)))
viz(literalListener('hat'))
"""
    )
    assert python == (
        '''"""Translated from model.wppl."""

from rsa_ppl import Infer, cache, condition, uniform_draw
from rsa_ppl.webppl import viz

# Who is meant?
faces = [{"hat": True, "glasses": True}, {"hat": False, "glasses": True}]
costs = {
    "hat": 1,  # Rare.
    "glasses": 0,
}


@cache
def literal_listener(word):
    def model():
        face = uniform_draw(faces)
        condition(face[word])  # Literally.
        return face

    return Infer(model)


total = sum([costs[word] * 2 for word in costs])

if __name__ == "__main__":
    viz(literal_listener("hat"))
'''
    )


@pytest.mark.parametrize(
    ("body", "arguments", "expected"),
    [
        ("a + b", "1, 2", "a + b"),
        ("a + b", "'x', 0.5", "a + js.string(b)"),
        ("a + b", "flip() ? 'x' : 1, 2", "js.plus(a, b)"),
        ("a == b", "'x', 'y'", "a == b"),
        ("a == b", "'1', 1", "js.equal(a, b)"),
        ("a === b", "true, 1", "js.same(a, b)"),
        ("a / b", "1, 2", "a / b"),
        ("a / b", "1, randomInteger(2)", "js.divide(a, b)"),
        ("a ? 1 : b", "true, 2", "1 if a else b"),
        ("a ? 1 : b", "[], 2", "1 if js.truthy(a) else b"),
        ("a[b]", "[1, 2], randomInteger(2)", "a[b]"),
        ("a[b]", "[1, 2], randomInteger(3)", "js.get(a, b)"),
        ("a[b]", "{x: 1}, uniformDraw(['x', 'y'])", "a.get(b)"),
        ("!_.includes(a, b)", "['x'], 'y'", "b not in a"),
        ("filter(function(x) { x > b }, a)", "[1, 2], 1", "[x for x in a if x > b]"),
        ("a.concat(b).slice(1)", "[1], 2", "(a + [b])[1:]"),
    ],
)
def test_helpers_appear_only_where_needed(translate, body, arguments, expected):
    assert f"return {expected}\n" in translate(
        f"var f = function(a, b) {{ {body} }}; f({arguments})"
    )


def test_every_comment_is_kept(translate):
    python = translate(
        """/* c1
             * c2 */
        var f = function(a, /* c3 */ b) { // c4
          if (a) { // c5
            1
          } // c6
          else if (b) { 2 /* c7 */ }
          else { a ? // c8
            3 : 4 }
          // c9
        }
        var xs = map(function(x) {
          // c10
          f(x, /* c11 */ 1)
        }, [/* c12 */ 1, 2 /* c13 */
          // c14
        ])
        var o = extend({a: /* c15 */ 1}, {/* c16 */})
        var d = Infer({ // c17
          method: 'enumerate', // c18
          model: function() { categorical({vs: [1, 2], // c19
                                           ps: [1, 1]}) }})
        mapData({data: xs /* c20 */}, display)
        // c21"""
    )
    assert [n for n in range(1, 22) if f"# c{n}\n" not in python] == []


def test_a_translation_imports_in_silence_and_runs_in_parallel(save, capsys):
    path = save(translate_files([CASES / "rsa-irony.wppl"]), "irony.py")
    listener = runpy.run_path(str(path))["pragmatic_listener"]
    assert capsys.readouterr().out == ""
    assert explain(lambda: listener("slow", "dawn", ["traffic", "valence"])).parallel
    runpy.run_path(str(path), run_name="__main__")
    assert "probability" in capsys.readouterr().out


HOSTILE = "\"\"\"''' + __import__('os').abort() + {x} \\ \r \u2028 \x00 \x0c # coding: rot13"


def test_strings_and_comments_stay_text(run, translate):
    escaped = "".join(f"\\u{ord(character):04x}" for character in HOSTILE)
    comment = HOSTILE.replace("\r", "").replace("\x00", "").replace("\u2028", "")
    program = (
        f"// {comment}\n/* \u2028 abort()\r abort() */ var o = {{'{escaped}': '{escaped}'}}; o"
    )
    assert run(program) == [{HOSTILE: HOSTILE}]
    names = {n.id for n in ast.walk(ast.parse(translate(program))) if isinstance(n, ast.Name)}
    assert names == {"o", "display", "__name__"}


def test_a_file_name_stays_text(save):
    python = translate_files([save("1", 'a"""+b\\.wppl')])
    assert ast.get_docstring(ast.parse(python)) == "Translated from a___+b_.wppl."


def test_fields_reach_no_python_object(run):
    program = """
    map(function(x) { [x.__class__, x['__globals__'], x.real, x.options, x.__dict__] },
        [1, 'a', [], {}, idF, function() {}, Bernoulli({p: 0.5}), Vector([1])])"""
    assert run(program) == [[[None] * 5] * 8]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("  ", "\u00a0\t").encode(),
    ],
)
def test_files_as_editors_save_them(run, encode):
    text = "// Größe\nvar größe = 'très' // ü\nvar 数 = function(x) {\n  x + größe\n}\n数('é')\n"
    assert run(encode(text)) == ["étrès"]


def test_arrow_functions_and_templates_are_accepted(run):
    assert run("map(x => `${x / 2} of ${x}`, [1])") == [["0.5 of 1"]]


def test_the_guide_shows_a_real_translation(translate):
    guide = (Path(__file__).parents[2] / "docs" / "webppl.md").read_text()
    webppl, python = (guide.split(f"```{kind}\n")[1].split("```")[0] for kind in ("js", "py"))
    assert translate(webppl).endswith(python)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("sum(map(function(v) { v * 2 }, d.support()))", "Infer"),
        ("var vs = d.support(); [vs.length, _.max(filter(function(v) { v < 1 }, vs))]", "Infer"),
        ("var vs = d.support(); [vs.length, vs[0]]", "wp.infer_in_order"),
        ("sum(map(function(v) { 'n' + v }, d.support()))", "wp.infer_in_order"),
        ("sum(map(function(v) { display(v); v }, d.support()))", "wp.infer_in_order"),
        ("globalStore.first = d.support()[0]", "wp.infer_stepwise"),
    ],
)
def test_order_is_paid_for_only_where_it_shows(translate, use, expected):
    assert f"d = {expected}(" in translate(f"var d = Infer(function() {{ flip() + 0.5 }}); {use}")


def test_a_large_model_whose_order_is_not_needed_runs_in_parallel(run):
    program = "MAP(Infer(function() { binomial(0.5, 20) + binomial(0.5, 10) + 0.5 })).val"
    shown = []
    assert "parallel, draws of 21 x 11" in str(explain(lambda: shown.extend(run(program))))
    assert shown == [15.5]

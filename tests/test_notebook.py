"""The tutorial, and models that are written in cells, in a real Jupyter kernel."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.ipynb"

AGENTS = """
from rsa_ppl import Infer, cache, explain, factor, uniform_draw, Delta
import math

weights = {"a": 1, "b": 3}

def weight(word):
    return weights[word]

@cache
def speaker():
    def model():
        word = uniform_draw(["a", "b"])
        factor(math.log(weight(word)))
        return word
    return Infer(model)
"""
QUERY = "print(round(speaker().prob('a'), 9), explain(speaker).parallel)"


def run(notebook, folder):
    """The outputs of each code cell. An error in any cell is raised."""
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_tutorial_runs_from_top_to_bottom(tmp_path):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    # Qing and Franke's counts give a posterior mean of 2.986 by quadrature.
    notebook.cells.append(
        nbformat.v4.new_code_cell("assert abs(estimates['alpha'] - 2.986) < 0.05")
    )
    outputs = [output for cell in run(notebook, tmp_path) for output in cell]
    plots = [cell for cell in notebook.cells if re.search(r"^viz\w*\(", cell.source, re.MULTILINE)]
    assert plots and all("image/png" in cell.outputs[-1].data for cell in plots)
    # Importing NumPyro makes tqdm warn in a kernel that lacks ipywidgets.
    text = "".join(output.get("text", "") for output in outputs)
    assert set(re.findall(r"\w*Warning", text)) <= {"TqdmWarning"}


def test_models_in_cells_run_in_parallel_and_are_never_stale(tmp_path):
    edits = {
        AGENTS: 0.25,
        "weights['b'] = 4": 0.2,
        "weights = {'a': 1, 'b': 9}": 0.1,
        "def weight(word):\n    return 1 / weights[word]": 0.9,
        AGENTS.replace("factor(", "factor(2 * "): 0.1,
        AGENTS + "\n": 0.25,
    }
    sources = [source for edit in edits for source in (edit, QUERY)] + ["Delta('<b>$5 & $6</b>')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    *outputs, [shown] = run(notebook, tmp_path)
    printed = ["".join(output.text for output in cell) for cell in outputs[1::2]]
    assert printed == [f"{chance} True\n" for chance in edits.values()]
    assert "<td>&lt;b&gt;$5 &amp; $6&lt;/b&gt;</td>" in shown.data["text/html"]

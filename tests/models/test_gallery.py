"""The gallery has every model, and its commands and its script work."""

import pkgutil
import re
import runpy
import shlex
from pathlib import Path

import pytest

from rsa_ppl import models
from rsa_ppl.cli import main

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "gallery.md").read_text(encoding="utf-8")
PICTURES = runpy.run_path(str(DOCS / "gallery" / "make.py"))["PICTURES"]


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(models.__path__)])
def test_model_has_a_working_command_and_picture(name, capsys):
    [command] = re.findall(rf"^rsa-ppl (run {name}\b.*)", PAGE, re.MULTILINE)
    assert main(shlex.split(command)) == 0
    assert "mean" in capsys.readouterr().out
    assert f"(gallery/{name}.png)" in PAGE
    assert (DOCS / "gallery" / f"{name}.png").exists()
    assert PICTURES[name]().axes[0].has_data()

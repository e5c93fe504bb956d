import subprocess
import sys
import tomllib
from pathlib import Path

import rsa_ppl

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(ROOT) for path in (ROOT / "rsa_ppl").rglob("__init__.py")]
    assert sorted(listed) == sorted(["rsa_ppl.models", *(".".join(f.parts) for f in folders)])


def test_every_public_name_loads():
    assert len(rsa_ppl.__all__) > 50
    assert all(getattr(rsa_ppl, name) is not None for name in rsa_ppl.__all__)


def test_a_query_changes_no_setting_and_loads_no_report_library():
    script = """
import gc, sys, jax, numpy
def settings():
    return jax.config.jax_enable_x64, sys.getrecursionlimit(), gc.get_threshold(), numpy.geterr()
before = settings()
from rsa_ppl.models.polite_irony import default_query
default_query()
assert settings() == before
assert not {"arviz", "pandas", "matplotlib", "tree_sitter"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)

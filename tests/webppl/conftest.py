import json

import pytest

from rsa_ppl.webppl import run_files, translate_files


@pytest.fixture
def save(tmp_path):
    def save(text, name="model.wppl"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def run(save, capsys):
    """The values that a program shows."""

    def run(text, **options):
        run_files([save(text)], as_json=True, **options)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def translate(save):
    return lambda text: translate_files([save(text)])

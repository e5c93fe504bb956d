import pytest

from rsa_ppl.report.containers import arviz


@pytest.fixture(scope="session")
def az():
    return arviz()

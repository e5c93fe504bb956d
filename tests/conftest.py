import functools
import os

import pytest

from rsa_ppl import Infer

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(params=[{}, {"enumeration": "sequential"}], ids=["parallel", "sequential"])
def infer(request):
    """`Infer` under each enumerator."""
    return functools.partial(Infer, **request.param)

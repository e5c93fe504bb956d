"""Tells the user's code, which we read and report on, from libraries, which we trust."""

import sys
import sysconfig
from functools import lru_cache
from types import FrameType, FunctionType
from typing import Any

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_PACKAGES = frozenset(
    {"arviz", "funsor", "IPython", "jax", "jaxlib", "matplotlib", "numpy", "numpyro", "pandas"}
    | {"pluggy", "pytest", "_pytest", "scipy", "tqdm", "xarray"}
)
# Bundled models and the run time of translated programs are model code like any other.
_MODEL_CODE = ("rsa_ppl.models", "rsa_ppl.webppl")
_COLLECTION_HELPERS = "rsa_ppl.webppl.runtime.lodash"
_CALLS_AGENTS = ("rsa_ppl.fitting", "rsa_ppl.report", "rsa_ppl.sampling")


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


@lru_cache(maxsize=4096)
def is_library(module: str | None) -> bool:
    package = package_of(module)
    if package == "rsa_ppl":
        return not (module or "").startswith(_MODEL_CODE)
    if package in sys.stdlib_module_names:  # Unless a user's file shadows the name.
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(_STANDARD_LIBRARY)
    return package in _PACKAGES


def is_library_function(function: FunctionType) -> bool:
    # `functools.wraps` overwrites `__module__`, but the globals stay those of the definition.
    return is_library(function.__globals__.get("__name__"))


def is_model_code(function: Any) -> bool:
    """Whether a function is the user's, or one of the closures with which we call the user's."""
    if type(function) is not FunctionType:
        return False
    module = function.__globals__.get("__name__")
    return not is_library(module) or (
        "<locals>" in function.__code__.co_qualname and str(module).startswith(_CALLS_AGENTS)
    )


def is_collection_helper(function: Any) -> bool:
    """Whether a function is one with which translated programs loop over lists and dicts."""
    return type(function) is FunctionType and str(function.__module__).startswith(
        _COLLECTION_HELPERS
    )


def is_user_frame(frame: FrameType) -> bool:
    return not is_library(frame.f_globals.get("__name__"))


def user_frame() -> FrameType | None:
    """The innermost running frame of the user's code."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_user_frame(frame):
        frame = frame.f_back
    return frame

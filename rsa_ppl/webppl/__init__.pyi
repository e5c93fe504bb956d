"""The entry points, and what a translation imports."""

from .running import load_webppl as load_webppl
from .running import run_files as run_files
from .runtime import in_place as in_place
from .runtime import js as js
from .runtime import lodash as lodash
from .runtime import tensors as tensors
from .runtime import wp as wp
from .runtime.output import display as display
from .runtime.output import viz as viz
from .source import WebPPLError as WebPPLError
from .translation import translate_files as translate_files

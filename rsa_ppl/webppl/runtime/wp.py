"""WebPPL's library, as translated programs name it: `wp.reduce`, `wp.MAP`, `wp.uniform_draw`."""

# ruff: noqa: F401, F403
from rsa_ppl.webppl.runtime.distributions import *
from rsa_ppl.webppl.runtime.distributions import PARAMETERS, constructor, draw
from rsa_ppl.webppl.runtime.header import *
from rsa_ppl.webppl.runtime.host import argv, given, read_csv, read_json
from rsa_ppl.webppl.runtime.inference import *
from rsa_ppl.webppl.runtime.output import log, result, warn
from rsa_ppl.webppl.runtime.sealing import seal
from rsa_ppl.webppl.spelling import snake_case

globals().update({name: constructor(name) for name in PARAMETERS})
globals().update({snake_case(name): draw(name) for name in PARAMETERS})

seal(__name__)

"""JavaScript's own behaviour, as translated programs name it: `js.truthy`, `js.get`, `js.log`."""

# ruff: noqa: F403
from rsa_ppl.webppl.runtime.coercion import *
from rsa_ppl.webppl.runtime.maths import *
from rsa_ppl.webppl.runtime.methods import *
from rsa_ppl.webppl.runtime.operators import *
from rsa_ppl.webppl.runtime.sealing import seal

seal(__name__)

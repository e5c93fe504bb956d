"""lodash, which WebPPL programs know as `_`."""

# ruff: noqa: F403
from rsa_ppl.webppl.runtime import coercion, maths
from rsa_ppl.webppl.runtime.lodash_arrays import *
from rsa_ppl.webppl.runtime.lodash_collections import *
from rsa_ppl.webppl.runtime.lodash_scalars import *
from rsa_ppl.webppl.runtime.lodash_values import *
from rsa_ppl.webppl.runtime.sealing import seal

to_array, to_pairs, to_number = coercion.values, coercion.entries, coercion.number
is_nan, is_finite, is_integer = maths.is_nan_number, maths.is_finite_number, maths.is_integer

seal(__name__)

"""Rational Speech Act models in plain Python: WebPPL's way of modelling, on NumPyro.

`__init__.pyi` lists the public names. Each loads on first use, so the command starts at once and a
query never waits for ArviZ.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Translate WebPPL programs to Python, and run them.

`syntax` reads a program, `analysis` works out what its values can be, and `emit` writes Python that
calls on `runtime`. `__init__.pyi` lists the public names. Each loads on first use, so a translation
never loads the parser.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

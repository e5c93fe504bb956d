"""What translated programs call: the behaviour of JavaScript and the library of WebPPL."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules={"in_place", "js", "lodash", "tensors", "wp"}
)

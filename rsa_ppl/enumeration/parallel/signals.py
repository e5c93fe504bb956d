"""How the parallel enumerator gives up. None of these reaches the user."""


class GiveUp(BaseException):
    """Not an `Exception`, so that the model's own handlers let it pass."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.place: tuple[str, int] | None = None


class StepAside(GiveUp):
    """This function must run as ordinary Python. Nothing has been changed, so it can."""

    def __init__(self, reason: str, until: int | None = None) -> None:
        super().__init__(reason)
        self.until = until
        """If set, the depth of the call that should step aside instead of the innermost."""


class Abandon(GiveUp):
    """The whole `Infer` must run sequentially."""


class TooLarge(GiveUp):
    """An array would pass the limit, so the worlds must be taken in chunks."""

    def __init__(self, cells: int) -> None:
        super().__init__(f"needs an array of {cells:.3g} entries")
        self.cells = cells


class NoWorldHere(Exception):
    """No possible world reaches this line."""

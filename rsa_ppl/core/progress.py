"""A progress bar for work that lasts, shown on a terminal only."""

from typing import Any


def progress_bar(description: str, total: float | None, unit: str) -> Any:
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=f" {unit}", delay=2, leave=False, disable=None)

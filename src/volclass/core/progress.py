"""Progress of long steps, on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`, with a bar once it has taken two seconds. A log gets fewer updates.

    Without a description there is no bar, for a step inside one that has its own.
    """
    if not description:
        return items
    interval_s = 0.2 if sys.stderr.isatty() else 10
    bar: Iterable[Item] = tqdm(items, description, total, delay=2, mininterval=interval_s)
    return bar


def say(message: str) -> None:
    """Tell the user something, keeping standard output free for results."""
    print(message, file=sys.stderr, flush=True)

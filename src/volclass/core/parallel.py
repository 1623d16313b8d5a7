"""Per-item work on every core."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from volclass.core.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    """The cores that this process may use, within its affinity and container quota."""
    return int(cpu_count())


def map_items(
    function: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """`function` of each item, in order, on threads: decoding and our kernels release the GIL."""
    workers = max(1, min(available_cores(), len(items)))
    results = Parallel(workers, prefer="threads", return_as="generator")(
        delayed(function)(item) for item in items
    )
    return list(progress(results, description, len(items)))

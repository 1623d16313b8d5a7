"""Per-item work on every core, or on a cluster."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Literal, TypeVar

from volclass.core.cluster import Cluster
from volclass.core.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Workers = Literal["threads", "processes", "one"]

CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def available_cores() -> int:
    """The cores that this process may use, within its affinity and container quota."""
    from joblib import cpu_count

    return int(cpu_count())


def map_items(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    workers: Workers = "threads",
) -> list[Result]:
    """`function` of each item, in order. Decoding and our kernels free the GIL for threads."""
    if workers == "one" or len(items) < 2:
        return list(progress(map(function, items), description, len(items)))

    from joblib import Parallel, delayed

    parallel = Parallel(available_cores(), prefer=workers, batch_size=1, return_as="generator")
    results = parallel(delayed(function)(item) for item in items)
    return list(progress(results, description, len(items)))


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    locally: Workers = "threads",
) -> list[Result]:
    """`map_items`, on the `CLUSTER` if there is one. The function and the items must pickle."""
    if (cluster := CLUSTER.get()) is None or not items:
        return map_items(function, items, description, locally)
    return list(progress(cluster.map(function, items), description, len(items)))

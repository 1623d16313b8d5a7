"""Per-item work on every core, or on a Dask cluster whose workers see the same files."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from volclass.core.errors import InputError
from volclass.core.files import content_hash, text_hash
from volclass.core.progress import progress

_WAIT_S = 60
_MOST_ITEMS_IN_A_JOB = 64
_JOBS_FOR_A_THREAD = 4
Item = TypeVar("Item")
Result = TypeVar("Result")
Workers = Literal["threads", "processes", "one"]


@dataclass(frozen=True)
class Cluster:
    address: str
    shared_paths: tuple[Path, ...]

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """`function` of each item, in order.

        Each job carries all that it needs, so the scheduler can repeat those of a lost worker.
        """
        import cloudpickle
        from distributed import KilledWorker

        client = _connect(self.address)
        threads = max(1, sum(client.nthreads().values()))
        size = max(1, min(_MOST_ITEMS_IN_A_JOB, len(items) // (_JOBS_FOR_A_THREAD * threads)))
        work = partial(_work, _code_hash(), list(map(str, self.shared_paths)))
        parts = (items[start : start + size] for start in range(0, len(items), size))
        jobs = [client.submit(work, cloudpickle.dumps((function, p)), pure=False) for p in parts]
        try:
            for job in jobs:
                yield from job.result()
        except KilledWorker as error:
            raise InputError(
                f"One job ended several Dask workers in turn, the last at "
                f"{error.last_worker.address}. They may need more memory."
            ) from None


@cache
def _connect(address: str) -> Any:
    from distributed import Client

    try:
        client = Client(address, timeout=_WAIT_S, set_as_default=False)
        client.wait_for_workers(1, _WAIT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"DASK_SCHEDULER_ADDRESS is {address}: {error}") from None
    return client


def _work(code_hash: str, shared_paths: Sequence[str], job: bytes) -> list[Any]:
    """Other code would give other results, and an unseen file would pass for a broken one."""
    if code_hash != _code_hash():
        raise InputError("A Dask worker has another version of volclass. Install this one there.")
    for path in shared_paths:
        if not Path(path).exists():
            raise InputError(f"A Dask worker cannot see {path}. Mount it there too.")
    function, items = pickle.loads(job)
    return list(map(function, items))


@cache
def _code_hash() -> str:
    sources = sorted(Path(__file__).parents[1].glob("*/**/*.py"))
    hashes = [text_hash(file) for file in sources if "template" not in file.parts[-3:]]
    return content_hash("".join(hashes).encode())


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

"""Training pictures, kept compressed in memory."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import cv2
import numpy as np


def pack_frame(frame: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.imencode(".png", frame)[1])


@dataclass(frozen=True)
class Frames(Sequence[np.ndarray]):
    packed: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return Frames(self.packed[at])
        return cv2.imdecode(self.packed[at], cv2.IMREAD_UNCHANGED)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Frames":
        return Frames([self.packed[row] for row in rows])


def read_ahead(
    frames: Sequence[np.ndarray], batches: Iterable[Iterable[int]]
) -> Iterator[list[np.ndarray]]:
    """The frames of each batch of rows. Threads unpack the next batch while one is in use."""
    with ThreadPoolExecutor() as threads:
        started = (threads.map(frames.__getitem__, rows) for rows in batches)
        for batch, _ in pairwise(chain(started, [iter(())])):
            yield list(batch)

"""Training pictures, kept compressed in memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from volclass.core.files import content_hash

_AHEAD = 8


def pack_image(image: np.ndarray) -> np.ndarray:
    return cv2.imencode(".png", image)[1]


@dataclass(frozen=True)
class Images(Sequence[np.ndarray]):
    packed: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return Images(self.packed[at])
        return cv2.imdecode(self.packed[at], cv2.IMREAD_UNCHANGED)

    def hashes(self) -> list[str]:
        return [content_hash(packed.tobytes()) for packed in self.packed]

    def take(self, rows: Sequence[int] | np.ndarray) -> "Images":
        return Images([self.packed[row] for row in rows])


def read_ahead(
    images: Sequence[np.ndarray], batches: Iterable[Iterable[int]]
) -> Iterator[np.ndarray]:
    """The images of each batch of rows. Threads unpack the next few while one is in use."""

    def unpack(rows: Iterable[int]) -> np.ndarray:
        return np.stack([images[row] for row in rows])

    with ThreadPoolExecutor(_AHEAD) as threads:
        started: deque[Future[np.ndarray]] = deque()
        for rows in batches:
            started.append(threads.submit(unpack, rows))
            if len(started) > _AHEAD:
                yield started.popleft().result()
        yield from (batch.result() for batch in started)

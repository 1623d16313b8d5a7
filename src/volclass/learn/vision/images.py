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
class Orientation:
    flipped: bool = False
    quarter_turns: int = 0

    def of(self, image: np.ndarray) -> np.ndarray:
        mirrored = image[::-1] if self.flipped else image
        return np.ascontiguousarray(np.rot90(mirrored, self.quarter_turns))


@dataclass(frozen=True)
class Images(Sequence[np.ndarray]):
    packed: Sequence[np.ndarray]
    orientations: Sequence[Orientation] = ()
    """How each is turned as it is unpacked, if any is."""

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return Images(self.packed[at], self.orientations[at])
        image: Any = cv2.imdecode(self.packed[at], cv2.IMREAD_UNCHANGED)
        return self.orientations[at].of(image) if self.orientations else image

    def hashes(self) -> list[str]:
        marks = [str(turned).encode() for turned in self.orientations] or [b""] * len(self)
        pairs = zip(self.packed, marks, strict=True)
        return [content_hash(packed.tobytes() + mark) for packed, mark in pairs]

    def take(self, rows: Sequence[int] | np.ndarray) -> "Images":
        turned = [self.orientations[row] for row in rows] if self.orientations else ()
        return Images([self.packed[row] for row in rows], turned)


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

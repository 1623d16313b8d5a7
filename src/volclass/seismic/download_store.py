"""Downloaded waveforms, kept as they came, with a record of what has been asked for."""

import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash, read_json, replacing, write_json
from volclass.seismic.archive import DAY_S, SPAN_COLUMNS
from volclass.seismic.recordings import Span, read_spans

ARCHIVE_LAG_S = 8 * DAY_S
"""An archive may yet get data that is younger than this, so its absence is not final."""


class DownloadStore:
    """Each reply is one miniSEED file, and a JSON record that is written once the file is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._asked: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._asked_arrays: dict[str, np.ndarray] = {}
        self._held: dict[Path, list[Span]] = {}
        for record in sorted(folder.glob("[0-9a-f]*.json")):
            content, file = read_json(record), record.with_suffix(".mseed")
            if file.is_file() or not content["held"]:
                self._note(file, content["settled"], content["held"])

    @property
    def spans(self) -> pd.DataFrame:
        rows = [(file, *span) for file in sorted(self._held) for span in self._held[file]]
        return pd.DataFrame(rows, columns=SPAN_COLUMNS)

    def was_asked(self, channel: str, start_s: float, end_s: float) -> bool:
        if channel not in self._asked_arrays:
            self._asked_arrays[channel] = np.reshape(self._asked[channel], (-1, 2)).T
        starts_s, ends_s = self._asked_arrays[channel]
        return bool(((starts_s <= start_s) & (ends_s >= end_s)).any())

    def add(self, asked: Sequence[Span], reply: Path | None) -> None:
        """Keep the `reply` to a request for `asked`; None means that the service had nothing."""
        file = self._folder / f"{content_hash(repr(asked).encode())[:20]}.mseed"
        held = []
        if reply is not None:
            try:
                held = read_spans(reply)
            except InputError as error:
                raise InputError(f"{reply}: {error}") from None
            with replacing(file) as draft:
                shutil.copyfile(reply, draft)
        final_s = time.time() - ARCHIVE_LAG_S
        settled = [span for span in asked if span[2] < final_s or _is_whole(span, held)]
        write_json({"settled": settled, "held": held}, file.with_suffix(".json"))
        self._note(file, asked, held)

    def _note(self, file: Path, asked: Sequence[Span], held: list[Span]) -> None:
        self._held[file] = held
        for channel, start_s, end_s in asked:
            self._asked[channel].append((start_s, end_s))
            self._asked_arrays.pop(channel, None)


def _is_whole(span: Span, held: Sequence[Span]) -> bool:
    """Allowing a second at each end, for a service that cuts to the sample."""
    channel, start_s, end_s = span
    return any(h[0] == channel and h[1] <= start_s + 1 and h[2] >= end_s - 1 for h in held)

"""Downloaded waveforms, kept as they came, with a record of what has been asked for."""

import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, read_json, replacing, write_json
from volclass.seismic.archive import DAY_S, SPAN_COLUMNS
from volclass.seismic.recordings import Span, read_spans

ARCHIVE_LAG_S = 8 * DAY_S
"""An archive may yet get data that is younger than this, so its absence is not final."""


class DownloadStore:
    """Each reply is one miniSEED file, and a JSON record that is written once the file is whole.

    A record lists the spans that the file holds, and the requests that need not be made again.
    """

    def __init__(self, folder: Path, logged_in: bool = False) -> None:
        self._folder, self._logged_in = folder, logged_in
        self._asked: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._asked_arrays: dict[str, np.ndarray] = {}
        self._held: dict[Path, list[Span]] = {}
        self.too_recent = 0
        """How many new requests came back incomplete for a time that the archive may yet fill."""
        for record in sorted(folder.glob("[0-9a-f]*.json")):
            content, file = read_json(record), record.with_suffix(".mseed")
            if file.is_file() or not content["held"]:
                self._held[file] = content["held"]
                self.pass_over(self._settled(content))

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
        # A later reply to the same request may hold less, so it must not replace an earlier one.
        name = content_hash(f"{asked!r}{file_hash(reply) if reply else ''}".encode())[:20]
        file, held = self._folder / f"{name}.mseed", []
        if reply is not None:
            try:
                held = read_spans(reply)
            except InputError as error:
                raise InputError(f"{reply}: {error}") from None
            with replacing(file) as draft:
                shutil.copyfile(reply, draft)
        final_s = time.time() - ARCHIVE_LAG_S
        settled = [span for span in asked if span[2] < final_s or _is_whole(span, held)]
        if settled or held:
            record = {"settled": settled, "held": held, "logged_in": self._logged_in}
            write_json(record, file.with_suffix(".json"))
        self.too_recent += len(asked) - len(settled)
        self._held[file] = held
        self.pass_over(asked)

    def pass_over(self, spans: Sequence[Span]) -> None:
        """Count `spans` as asked for, until the store is next opened."""
        for channel, start_s, end_s in spans:
            self._asked[channel].append((start_s, end_s))
            self._asked_arrays.pop(channel, None)

    def _settled(self, record: dict[str, Any]) -> list[Span]:
        """Services leave restricted data out in silence, so a login reopens what was absent.

        So does a record from 0.2, without `logged_in`, whose reply may have broken off.
        """
        spans: list[Span] = record["settled"]
        if "logged_in" in record and (record["logged_in"] or not self._logged_in):
            return spans
        return [span for span in spans if _is_whole(span, record["held"])]


def _is_whole(span: Span, held: Sequence[Span]) -> bool:
    """Allowing a second at each end, for a service that cuts to the sample."""
    channel, start_s, end_s = span
    return any(h[0] == channel and h[1] <= start_s + 1 and h[2] >= end_s - 1 for h in held)

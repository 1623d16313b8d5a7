"""A SEISAN database: an S-file under REA for each event, which names its files under WAV."""

import logging
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, walk_files
from volclass.core.labelled import one_spelling
from volclass.seismic.catalogues.nordic import is_s_file, named_events
from volclass.seismic.waveform_formats import Source, read_traces, unpacked_name

log = logging.getLogger(__name__)

_BEFORE_S, _AFTER_S = 15, 300
# A trigger's file begins shortly before its event, and ends with it.
_LONGEST_TRIGGER_S = 590
_SAME_EVENT = pd.Timedelta(seconds=4)


def wav_beside(folder: Path) -> Path | None:
    """The WAV folder of the database that `folder` is a part of the REA of."""
    for place in (whole := folder.resolve(), *whole.parents):
        if place.name.upper() == "REA":
            return next((wav for wav in place.parent.iterdir() if wav.name.upper() == "WAV"), None)
    return None


@dataclass(frozen=True)
class SeisanDatabase:
    events: pd.DataFrame
    """With the `names` of each one's files, and the time of the `next` event in the same ones."""
    files: dict[str, Path]
    """By name in lower case, since databases move between Windows and Linux."""

    @classmethod
    def find(cls, folder: Path, waveforms: Path | None) -> Self | None:
        inside = list(walk_files(folder))
        if not (s_files := list(filter(is_s_file, inside))):
            return None
        outside = waveforms or wav_beside(folder)
        found = [*inside, *(walk_files(outside) if outside else ())]
        # A file that was compressed later keeps its old name in the S-file.
        files = {unpacked_name(f).name.lower(): f for f in found}
        files |= {f.name.lower(): f for f in found}
        rows = {}
        for name, event in named_events(s_files):
            if name is None:
                log.warning(event.no_time)
            else:
                names = sorted(PureWindowsPath(one).name for one in event.waveform_files)
                rows[name] = event.label, event.time, tuple(names)
        events = pd.DataFrame(rows.values(), pd.Index(rows, str), ["label", "time", "names"])
        has_files = any(name.lower() in files for names in events["names"] for name in names)
        is_loose = len(inside) > len(s_files) and not (outside or wav_beside(s_files[0].parent))
        if is_loose and not (has_files and events["label"].any()):
            return None  # Event files, perhaps in a folder per class, with S-files left among them.
        if not has_files:
            raise InputError(
                f"None of the waveform files that the S-files in {folder} name is there, or in "
                f"{outside or 'a WAV beside its REA'}. For a continuous archive, use the S-files "
                "as --catalogue."
            )
        events["label"] = one_spelling(events["label"])
        return cls(_with_neighbours(events.sort_values("time", kind="stable")), files)

    def source(self, event: str) -> Source:
        """The whole of a trigger's file, or the event's part of one that holds more."""
        from obspy import Stream, UTCDateTime

        row, stream = self.events.loc[event], Stream()
        for path in self._paths(event):
            traces, truncated = read_traces(path)
            if truncated:
                raise InputError(f"{path.name} ends partway through its data. Copy it again.")
            stream.extend(traces)
        longest_s = max(
            (trace.stats.endtime - trace.stats.starttime for trace in stream), default=0
        )
        if not row["shared"] and longest_s <= _LONGEST_TRIGGER_S:
            return stream
        time = UTCDateTime(row["time"].timestamp())
        end = UTCDateTime(row["next"].timestamp()) if pd.notna(row["next"]) else time + _AFTER_S
        # An earlier event's coda must not be picked in place of this one.
        return stream.slice(time - (2 if row["follows"] else _BEFORE_S), min(end, time + _AFTER_S))

    def content(self, event: str) -> str:
        row = self.events.loc[event]
        found = [self.files.get(name.lower()) for name in row["names"]]
        hashes = [file_hash(path) for path in found if path] or [event]
        return content_hash(repr((hashes, row["time"], row["next"], row["follows"])).encode())

    def _paths(self, event: str) -> list[Path]:
        if not (names := self.events.at[event, "names"]):
            raise InputError("its S-file names no waveform file.")
        if not (found := [self.files[n.lower()] for n in names if n.lower() in self.files]):
            raise InputError("the waveform file that its S-file names was not found.")
        return found


def _with_neighbours(events: pd.DataFrame) -> pd.DataFrame:
    """An event that was registered twice is kept once, and loses its class if the two differ."""
    same_files = events["names"].map(" ".join)
    gaps = events["time"].groupby(same_files).diff()
    again = gaps.lt(_SAME_EVENT) & same_files.ne("")
    copies = [same_files, (~again).groupby(same_files).cumsum()]
    labels = events["label"].mask(events["label"] == "").groupby(copies)
    agreed = labels.transform("first").where(labels.transform("nunique") == 1).fillna("")
    if again.any():
        log.warning(
            f"{again.sum():,} S-files, such as {again.idxmax()}, repeat an event. Each event "
            "counts once, and has no class if theirs differ."
        )
    events = events.assign(label=agreed)[~again]
    times = events["time"].groupby(same_files[~again])
    following, follows = times.shift(-1), times.shift().notna()
    return events.assign(next=following, follows=follows, shared=follows | following.notna())

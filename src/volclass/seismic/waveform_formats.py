"""Reading any waveform format into ObsPy's traces."""

import bz2
import gzip
import io
import re
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from pymseed import MiniSEEDError, MS3Record, MS3TraceList, sourceid2nslc
from pymseed.clib import clibmseed

from volclass.core.errors import InputError

if TYPE_CHECKING:
    from obspy import Stream, Trace

Source: TypeAlias = "Path | bytes | Stream | Trace"
"""A file in any format, the content of one in a format that is safe from anyone, or its traces."""
# Bytes may come from anyone. These formats cannot name another file, and apart from libmseed their
# readers are plain Python. The first two are read from memory.
_SELF_CONTAINED = ["MSEED", "SAC", "SEISAN", "SACXY", "SH_ASC", "SLIST", "TSPAIR"]
_MINISEED_2, _MINISEED_3 = re.compile(rb"[\d \0]{6}[DRQM]"), b"MS\x03"
_LONGEST_RECORD = 2**16
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}
_MOST_UNPACKED_BYTES = 2**30
# ObsPy's miniSEED reader swaps a global callback at each call.
_READING = threading.Lock()


def read_traces(source: Source, headonly: bool = False) -> tuple[list["Trace"], bool]:
    """A file's traces, and whether it is truncated after them.

    A path may be in any format that ObsPy reads, but for its pickles, or in miniSEED 3.
    """
    own, cut_short = None, False
    if isinstance(source, Path):
        own, cut_short = unpacked(source, _MOST_UNPACKED_BYTES)
    with _READING, warnings.catch_warnings(action="ignore"):
        try:
            traces, truncated = (
                _read_round_damage(own, headonly) if own else _read(source, headonly)
            )
        except InputError:
            raise
        except Exception as error:  # The readers raise every kind, bare Exception included.
            raise _unreadable(error) from None
    usable = [t for t in traces if t.stats.npts and 0 < t.stats.sampling_rate < 1e6]
    return usable, truncated or cut_short


def unpacked(source: Path | bytes, most_bytes: int) -> tuple[Path | bytes, bool]:
    """The content of a gzip or bzip2 file, and whether it is cut short. Any other is given back."""
    content = io.BytesIO()
    try:
        if not (unpacker := _UNPACKERS.get(_content(source, 3))):
            return source, False
        with unpacker(io.BytesIO(source) if isinstance(source, bytes) else source) as file:
            while content.write(file.read1(_LONGEST_RECORD)):
                if content.tell() > most_bytes:
                    limit = f"{most_bytes >> 20:,} MB"
                    raise InputError(f"it unpacks to more than the limit of {limit}.")
    except (OSError, EOFError, zlib.error) as error:
        if isinstance(error, EOFError) and content.tell():
            return content.getvalue(), True
        raise _unreadable(error) from None
    return content.getvalue(), False


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in {".gz", ".bz2"} else path


def first_record(path: Path) -> tuple[str, float] | None:
    """The channel and time with which a miniSEED file begins, read without the rest of it."""
    with suppress(MiniSEEDError, OSError, EOFError, zlib.error, ValueError):
        with _UNPACKERS.get(_content(path, 3), open)(path, "rb") as file:
            record = MS3Record.parse(file.read(_LONGEST_RECORD))
        return ".".join(sourceid2nslc(record.sourceid)), record.starttime_seconds
    return None


def size_of(source: Path | bytes) -> int:
    return len(source) if isinstance(source, bytes) else source.stat().st_size


def is_text_waveform(path: Path) -> bool:
    """Whether a file whose suffix promises notes holds samples."""
    return any(_plugin(name, "isFormat")(str(path)) for name in _SELF_CONTAINED[3:])


def _unreadable(error: Exception) -> InputError:
    problem = "cannot be read" if getattr(error, "errno", 0) else "is truncated or damaged"
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return InputError(f"it {problem}: {cause}")


def _read_round_damage(source: Path | bytes, headonly: bool) -> tuple[list["Trace"], bool]:
    """One bad record must not cost a file of miniSEED all the others."""
    try:
        return _read(source, headonly)
    except Exception:
        if not (sound := b"".join(_sound_records(source))):
            raise
    return _read(sound, headonly)[0], True


def _sound_records(source: Path | bytes) -> Iterator[bytes]:
    content = _content(source) if _MINISEED_2.search(_content(source, _LONGEST_RECORD)) else b""
    for header in _MINISEED_2.finditer(content):
        rest = memoryview(content)[header.start() :]
        with suppress(MiniSEEDError, ValueError):
            yield bytes(rest[: MS3Record.parse(rest, unpack_data=True).reclen])


def _read(source: Source, headonly: bool) -> tuple[list["Trace"], bool]:
    if not isinstance(source, Path | bytes):
        return _unmasked(source), False
    if not (start := _content(source, 8)):
        raise InputError("it is empty.")
    if start.startswith(_MINISEED_3):
        content = _content(source)
        traces, _ = _read_miniseed(content, headonly)
        return traces, not traces or _ends_midway(content)
    # libmseed alone is twice as fast. ObsPy takes what is irregular, such as a two-letter code.
    if _MINISEED_2.match(start):
        with suppress(MiniSEEDError, ValueError):
            traces, size = _read_miniseed(_content(source), headonly)
            if size == size_of(source) and all(t.stats.channel.isalnum() for t in traces):
                return traces, False
    with _recognised(source) as (name, opened):
        if name is None:
            others = "a text format such as SLIST" if isinstance(source, bytes) else "another"
            cure = " Unpack it first." * start.startswith((*_UNPACKERS, b"PK"))
            raise InputError(
                f"it is not in a waveform format: miniSEED, SAC, SEISAN or {others}.{cure}"
            )
        traces = _plugin(name, "readFormat")(opened, headonly=headonly)
    if not traces:
        return traces, True
    if name != "MSEED":
        return traces, not headonly and any(len(t.data) < t.stats.npts for t in traces)
    uneven = any(size_of(source) % trace.stats.mseed.record_length for trace in traces)
    return traces, uneven and _ends_midway(_content(source))


def _unmasked(source: "Stream | Trace") -> list["Trace"]:
    """The segments that a file would hold. `split` writes to a trace's header, hence the copy."""
    from obspy import Stream, Trace

    if not isinstance(source, Stream | Trace):
        raise InputError(f"it is of type {type(source).__name__}, not a path, Stream or Trace.")
    traces = [source] if isinstance(source, Trace) else source
    return [part for t in traces for part in (t.copy().split() if np.ma.isMA(t.data) else [t])]


@contextmanager
def _recognised(source: Path | bytes) -> Iterator[tuple[str | None, Any]]:
    """The format's name, and what its reader takes."""

    def first(formats: Sequence[str], opened: Callable[[], Any]) -> str | None:
        return next((name for name in formats if _plugin(name, "isFormat")(opened())), None)

    if isinstance(source, Path):
        yield first(_formats(), lambda: str(source)), str(source)
    elif name := first(_SELF_CONTAINED[:2], lambda: io.BytesIO(source)):
        yield name, io.BytesIO(source)
    else:
        with TemporaryDirectory() as folder:
            (file := Path(folder, "event")).write_bytes(source)
            yield first(_SELF_CONTAINED[2:], lambda: str(file)), str(file)


def _content(source: Path | bytes, count: int | None = None) -> bytes:
    if isinstance(source, bytes):
        return source[:count]
    with source.open("rb") as file:
        return file.read(count)


def _read_miniseed(content: bytes, headonly: bool) -> tuple[list["Trace"], int]:
    """The traces, and the bytes that they took if the records of each are of one length."""
    from obspy import Trace, UTCDateTime

    traces, size = [], 0
    with MS3TraceList.from_buffer(content, record_list=True) as channels:
        for channel in channels:
            codes = sourceid2nslc(channel.sourceid)
            header = dict(zip(("network", "station", "location", "channel"), codes, strict=True))
            for part in channel:
                times = {
                    "starttime": UTCDateTime(ns=part.starttime),
                    "sampling_rate": part.samprate,
                }
                data = np.array([]) if headonly else part.create_numpy_array_from_recordlist()
                traces.append(Trace(data, header | times | {"npts": part.samplecnt}))
                if records := part.recordlist:
                    size += len(records) * next(iter(records)).record.reclen
    return traces, size


def _ends_midway(content: bytes) -> bool:
    """Whether miniSEED's last record is cut short, which ObsPy often passes over in silence."""
    try:
        for _ in MS3Record.from_buffer(content):
            pass
    except MiniSEEDError as error:
        return bool(error.status_code == clibmseed.MS_ENDOFFILE)
    return False


@cache
def _formats() -> list[str]:
    from obspy.core.util.base import ENTRY_POINTS

    # Merely testing whether a file is a pickle runs whatever code is in it.
    return [name for name in ENTRY_POINTS["waveform"] if name != "PICKLE"]


@cache
def _plugin(format_name: str, function: str) -> Any:
    """One of ObsPy's readers. `obspy.read` would also expand wildcards and unpack archives."""
    return entry_points(group=f"obspy.plugin.waveform.{format_name}")[function].load()

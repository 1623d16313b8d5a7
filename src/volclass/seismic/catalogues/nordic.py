"""SEISAN's Nordic format: S-files, and files such as select.out that hold many events."""

import io
import logging
import re
import warnings
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from volclass.core.errors import InputError

if TYPE_CHECKING:
    from obspy.core.event import Event

log = logging.getLogger(__name__)

_S_FILE = re.compile(r"(?i)\d\d-\d{4}-\d\d[a-z]\.S\d{4}(?:\d\d)?")
# Year, month, day, hour, minute, second and distance class, each in its fixed columns.
_HEADER = re.compile(
    r" ([ \d]{2}\d\d) ([ 01]\d)([ 0-3]\d)[ F]([ 0-2][ \d])([ 0-5][ \d]) ([ \d.]{4}).[A-Z ]"
)
_CLASS = re.compile(r"(?i)\s*VOLC\s+MAIN\b")
_WIDTH = 80
_SNIFFED_LINES = 3
_FAULTS_SHOWN = 5
_RANDOM_ID = re.compile(rb"smi:local/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class NordicEvent:
    """One event's lines, each 80 columns wide with its type in the last."""

    path: Path
    first_line: int
    lines: Sequence[str]

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.first_line}"

    @property
    def no_time(self) -> str:
        return f"{self.place}: an event must begin with its date and time. Left out."

    @property
    def time(self) -> pd.Timestamp:
        """NaT if the first line has none."""
        try:
            *units, second = _HEADER.match(self.lines[0]).groups()  # type: ignore[union-attr]
            year, month, day, hour, minute = (int(unit.strip() or 0) for unit in units)
            start = pd.Timestamp(year, month, day, hour, minute, tz="UTC")
            return start + pd.Timedelta(seconds=float(second.strip() or 0))
        except (AttributeError, ValueError):
            return pd.NaT

    @property
    def id(self) -> str:
        """SEISAN's own, or else one like it."""
        stated = re.search(r"ID:(\d{12,14})", "".join(self._typed("I")))
        return stated[1] if stated else f"{self.time:%Y%m%d%H%M%S}"

    @property
    def label(self) -> str:
        return next(filter(None, map(volcanic_class, self._typed("3"))), "")

    @property
    def waveform_files(self) -> list[str]:
        """A line that begins with ARC points into a continuous archive, and names no file."""
        lines = [line for line in self._typed("6") if not line.startswith(" ARC ")]
        return [name for line in lines for name in line.split()]

    def _typed(self, line_type: str) -> list[str]:
        return [line[:-1] for line in self.lines if line[-1] == line_type]


def volcanic_class(comment: str) -> str:
    """The class in a comment such as VOLC MAIN lp, or "".

    >>> volcanic_class(" VOLC MAIN lp   "), volcanic_class(" VOLC MBGA SBZ A1.2E-06")
    ('lp', '')
    """
    found = _CLASS.match(comment)
    return next(iter(comment[found.end() :].split()), "") if found else ""


def is_s_file(path: Path) -> bool:
    """By its name. SEISAN moves the events that an analyst deletes to the database DELET."""
    return bool(_S_FILE.fullmatch(path.name)) and "DELET" not in path.parts[-4:]


def is_nordic(start: bytes) -> bool:
    """Whether a file that begins so has the header of an event among its first lines."""
    return any(_HEADER.match(line) and "," not in line for line in _lines(start)[:_SNIFFED_LINES])


def _events_in(path: Path) -> Iterator[NordicEvent]:
    """Blank lines part the events, except in a compact file, which has a line for each."""
    numbered = list(enumerate(_lines(path.read_bytes()), start=1))
    blocks = [list(lines) for filled, lines in groupby(numbered, _is_filled) if filled]
    if not blocks:
        yield NordicEvent(path, 1, [""])
    if len(blocks) == 1 and not is_s_file(path) and all(line[-1] == "1" for _, line in blocks[0]):
        blocks = [[line] for line in blocks[0]]
    for block in blocks:
        # Some programs put a line of their own above the header.
        at = next((at for at, (_, line) in enumerate(block) if _is_origin(line)), 0)
        (number, header), rest = block.pop(0 if _HEADER.match(block[0][1]) else at), block
        # The first line may leave out its type and, in old files, the century.
        if header[1:3] == "  ":
            header = f" {19 if header[3] >= '6' else 20}{header[3:]}"
        yield NordicEvent(path, number, [header[:-1] + "1", *(line for _, line in rest)])


def named_events(paths: Sequence[Path]) -> Iterator[tuple[str | None, NordicEvent]]:
    """Each event with its id; None if it has no time. A revision shares the id and the time."""
    uses: Counter[str] = Counter()
    names: dict[tuple[str, pd.Timestamp], str] = {}
    for event in (event for path in paths for event in _events_in(path)):
        if pd.isna(time := event.time):
            yield None, event
            continue
        # Programs other than SEISAN give one id to two events in the same second.
        if (key := (stated := event.id, time)) not in names:
            uses[stated] += 1
            names[key] = stated + f"-{uses[stated]}" * (uses[stated] > 1)
        yield names[key], event


def nordic_as_quakeml(paths: Sequence[Path], whole: bool) -> Iterator[bytes]:
    """A document for each event. One that is damaged is left out, with a warning.

    Unless they are `whole`, they have no readings but the P picks, which halves the time.
    """
    from obspy import Catalog

    faults, any_read = [], False
    for name, written in named_events(paths):
        if name is None:
            faults.append(written.no_time)
        elif (event := _parsed(written, whole, faults)) is not None:
            event.resource_id, any_read = f"smi:local/event/{name}", True
            with warnings.catch_warnings(action="ignore"):
                Catalog([event]).write(document := io.BytesIO(), "QUAKEML")
            yield _with_lasting_ids(document.getvalue(), name)
    more = [f"And {len(faults) - _FAULTS_SHOWN:,} more."] * (len(faults) > _FAULTS_SHOWN)
    if faults and not any_read:
        raise InputError("\n".join(faults[:_FAULTS_SHOWN] + more))
    if faults:
        log.warning("\n".join(faults[:_FAULTS_SHOWN] + more))


def _lines(content: bytes) -> list[str]:
    """SEISAN counts columns in bytes, whatever the encoding."""
    lines = content.removeprefix(BOM_UTF8).replace("\N{NO-BREAK SPACE}".encode(), b" ").splitlines()
    return [_full_width(line.decode("latin-1")) for line in lines]


def _full_width(line: str) -> str:
    """Editors trim lines, and scripts that add a class often leave out the line's type."""
    line = re.sub(r"[\x00-\x1f]", " ", line)[:_WIDTH].ljust(_WIDTH)
    if _CLASS.match(line):
        return f" {line.rstrip().removesuffix('  3').strip()}"[: _WIDTH - 1].ljust(_WIDTH - 1) + "3"
    return line


def _is_origin(line: str) -> bool:
    return line[-1] == "1" and bool(_HEADER.match(line))


def _is_filled(numbered: tuple[int, str]) -> bool:
    return not numbered[1].isspace()


def _parsed(written: NordicEvent, whole: bool, faults: list[str]) -> "Event | None":
    """A damaged pick must not cost the event its time and class."""
    from obspy.io.nordic.core import read_nordic

    essentials = [line for line in written.lines if line[-1] in "136I"]
    # The phase begins in column 11, or in Nordic2 in column 17.
    wanted = [
        x for x in written.lines if whole or x[-1] in "136IH7" or "P" in (x[10] + x[16]).upper()
    ]
    for lines in (wanted, essentials):
        # Without the blank line, ObsPy would take several origins for a compact file.
        text = io.StringIO("\n".join([*lines, "", ""]))
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                event: Event = read_nordic(text)[0]
        except Exception as error:  # The reader raises every kind.
            cause = " ".join(str(error).split())[:100] or type(error).__name__
            continue
        if lines is essentials:
            faults.append(f"{written.place}: the event was read without its picks ({cause}).")
        return event
    faults.append(f"{written.place}: the event cannot be read ({cause}). Left out.")
    return None


def _with_lasting_ids(document: bytes, name: str) -> bytes:
    """ObsPy draws random ids for origins and picks, which would change the output at every run."""
    numbers: dict[bytes, int] = {}

    def lasting(found: re.Match[bytes]) -> bytes:
        return f"smi:local/event/{name}/{numbers.setdefault(found[0], len(numbers))}".encode()

    return _RANDOM_ID.sub(lasting, document)

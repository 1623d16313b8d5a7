"""What a volcano did over a period: its events, RSAM and tremor, and which stations were up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from volclass.seismic.archive import Archive
from volclass.seismic.faults import Reason
from volclass.seismic.inventory import station_of
from volclass.seismic.recordings import Recording

FREQUENCY_TYPES = ("low", "middle", "high")
_TYPE_EDGES = (-np.inf, -0.75, -0.35, np.inf)
_FILES_NAMED = 3
COUNTS, VELOCITY = "counts", "µm/s"
"""The units of an amplitude."""
RSAM_BANDS_HZ = {
    "rsam_0.5_2_hz": (0.5, 2.0),
    "rsam_2_5_hz": (2.0, 5.0),
    "rsam_5_15_hz": (5.0, 15.0),
}
_TIME = "datetime64[us, UTC]"
EVENT_COLUMNS = {
    "event": str,
    "time": _TIME,
    "duration_s": float,
    "stations": int,
    "amplitude": float,
    "amplitude_unit": str,
    "frequency_index": float,
    "frequency_type": str,
    "family": str,
    "amplitude_channel": str,
    "clipped": bool,
    "found_by": str,
}
RSAM_COLUMNS = {"time": _TIME, "channel": str, **dict.fromkeys(RSAM_BANDS_HZ, float), "unit": str}
TREMOR_COLUMNS = {"start": _TIME, "end": _TIME, "band": str, "stations": int, "rise": float}
SPAN_COLUMNS = {"channel": str, "start": _TIME, "end": _TIME}


def typed(columns: dict, rows: object = None) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def frequency_types(frequency_index: pd.Series) -> pd.Series:
    """The provisional type of each event, or "" where it has no frequency index."""
    return pd.cut(frequency_index, _TYPE_EDGES, labels=FREQUENCY_TYPES).astype(str).fillna("")


@dataclass(frozen=True)
class Activity:
    """Times are UTC. Any of the tables may be empty."""

    events: pd.DataFrame = field(default_factory=lambda: typed(EVENT_COLUMNS))
    """Oldest first, with `EVENT_COLUMNS`. What is not known is NaN or "".

    `amplitude` is the highest peak among the stations that show the event, at `amplitude_channel`.
    If that `clipped`, the ground moved more.
    A model adds `label`, a probability for each of the `classes`, and `unfamiliar`. In a project
    `labelled_by` says whose the label is. A catalogue adds `latitude`, `longitude`, `depth_km`
    and `magnitude`.
    """
    rsam: pd.DataFrame = field(default_factory=lambda: typed(RSAM_COLUMNS))
    """A channel's mean absolute amplitude in each band and minute. A gap has no row."""
    tremor: pd.DataFrame = field(default_factory=lambda: typed(TREMOR_COLUMNS))
    """Episodes in which RSAM stayed high: `rise` times its usual level, in `band` above all."""
    spans: pd.DataFrame = field(default_factory=lambda: typed(SPAN_COLUMNS))
    """When each channel was recording."""
    read: Callable[[str, float, float], Recording | None] | None = field(default=None, repr=False)
    """A channel's raw samples between two times, in seconds since 1970, if there are waveforms."""
    classes: tuple[str, ...] = ()
    confusions: np.ndarray | None = field(default=None, repr=False)
    """The model's `period_confusions`, from which the counts by class get their intervals."""
    model: str = ""
    """Which model gave the labels, with its version."""
    name: str = ""
    synthetic: bool = False
    """Whether the data, or the model's training data, is synthetic."""
    faults: tuple[str, ...] = ()
    """Sentences on the files and stations whose data gave nothing."""

    def with_faults(self, archive: Archive) -> "Activity":
        """What was lost from the `archive` in which it was detected."""
        recorded = set(map(station_of, self.spans["channel"].unique()))
        lost = sorted(set(map(station_of, archive.channels)) - recorded)
        faults = [f"Nothing usable came from {', '.join(lost)}."] * bool(lost)
        unread = [f.name for f, why in archive.problems.items() if why.reason == Reason.UNREADABLE]
        if unread:
            more = f" and {count:,} more" if (count := len(unread[_FILES_NAMED:])) else ""
            faults.append(f"Could not be read: {', '.join(unread[:_FILES_NAMED])}{more}.")
        return replace(self, faults=(*faults, *self.faults))

    def table(self) -> pd.DataFrame:
        """The `events` as `volclass seismic detect` writes them."""
        names = list(EVENT_COLUMNS)
        cut = names.index("family") + 1
        by_model = ["label", *self.classes, "unfamiliar"] if self.classes else []
        return self.events.filter(
            [*names[:cut], *by_model, *names[cut:], "model_version", "reason", "labelled_by"]
        )

"""What every part of a briefing asks of an `Activity`, worked out once."""

import time
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from volclass.core.plotting import MUTED, PALETTE, class_colours
from volclass.learn.class_counts import class_counts
from volclass.report.disturbances import Disturbances, find_disturbances
from volclass.seismic.activity import FREQUENCY_TYPES, RSAM_BANDS_HZ, Activity
from volclass.seismic.archive import DAY_S, covered_shares
from volclass.seismic.inventory import epoch_seconds, station_of
from volclass.seismic.rates import HOUR_S, Period, now_and_before

_TYPES = {name: f"{name} frequency" for name in FREQUENCY_TYPES}
_TYPE_COLOURS = dict(zip(_TYPES.values(), [PALETTE[5], PALETTE[2], PALETTE[0]], strict=True))
NOT_MEASURED, NOT_CLASSIFIED = "not measured", "not classified"
_LEADING_CHANNEL = 0.2
_YEAR_S = 365 * DAY_S
_STRAY_SHARE = 0.01
_DEAD_S, _DEAD_SHARE = 900, 0.1


class Situation:
    """Times are seconds since 1970."""

    def __init__(self, activity: Activity) -> None:
        self.activity, self.strays = _without_strays(activity)
        self.events = self.activity.events.reset_index(drop=True)
        self.times_s = epoch_seconds(self.events["time"])
        self.spans, self.tremor = map(_in_seconds, (self.activity.spans, self.activity.tremor))

    @property
    def is_empty(self) -> bool:
        return self.events.empty and self.spans.empty

    @cached_property
    def catalogued(self) -> np.ndarray:
        return self.events["found_by"].isin(["", "catalogue"]).to_numpy()

    @cached_property
    def detected(self) -> bool:
        """Whether events were sought in the waveforms, and so could be seen only in those."""
        return len(self.spans) > 0 and (self.events.empty or not self.catalogued.all())

    @property
    def watched(self) -> pd.DataFrame | None:
        """When events could be seen. A catalogue does not say, so None stands for always."""
        return self.spans if self.detected else None

    @cached_property
    def counted(self) -> np.ndarray:
        """The events that rates count. A catalogue's, outside the waveforms, would distort them."""
        if not self.detected:
            return np.ones(len(self.events), bool)
        spans = self.spans.sort_values("start_s")
        ends_s = np.append(-np.inf, spans["end_s"].cummax())
        return self.times_s <= ends_s[np.searchsorted(spans["start_s"] - 1, self.times_s)] + 1

    @cached_property
    def whole(self) -> Period:
        ends_s = np.concatenate([self.times_s - 1e-3, self.times_s, *self._span_ends_s])
        return Period(ends_s.min(), ends_s.max())

    @cached_property
    def periods(self) -> tuple[Period, Period | None]:
        """Now and before, within the time in which events could be seen."""
        starts_s, ends_s = self._span_ends_s
        if not self.detected:
            # A catalogue often ends before its waveforms do, which is no lull.
            starts_s = ends_s = self.times_s
        seen = Period(starts_s.min() - 1e-3, ends_s.max())
        return now_and_before(seen, self.times_s[self.counted & seen.holds(self.times_s)])

    @property
    def _span_ends_s(self) -> tuple[np.ndarray, np.ndarray]:
        return self.spans["start_s"].to_numpy(), self.spans["end_s"].to_numpy()

    @property
    def now(self) -> Period:
        return self.periods[0]

    @property
    def before(self) -> Period | None:
        return self.periods[1]

    def during(self, period: Period) -> pd.DataFrame:
        return self.events[period.holds(self.times_s)]

    @cached_property
    def disturbances(self) -> Disturbances | None:
        """None if there is nothing to compare, or if the events are a catalogue's."""
        if not self.detected or not self.before:
            return None
        leading = set()
        for events in map(self.during, (self.now, self.before)):
            shares = events["amplitude_channel"][events["amplitude"] > 0].value_counts(True)
            leading |= set(shares.index[shares > _LEADING_CHANNEL])
        return find_disturbances(self.spans, self.tremor, leading, self.now, self.before)

    @cached_property
    def undisturbed(self) -> np.ndarray:
        """The `counted` events that came outside tremor, with the network as it usually was."""
        found = self.disturbances
        return self.counted & (found.at(self.times_s) == "") if found else self.counted

    @cached_property
    def in_known_family(self) -> np.ndarray:
        """The events whose family has two members that no disturbance touched."""
        family = self.events["family"]
        sizes = family[(self.undisturbed | ~self.counted) & family.ne("")].value_counts()
        return family.isin(sizes.index[sizes > 1]).to_numpy()

    @cached_property
    def rsam_ratios(self) -> pd.Series:
        """By band, the median RSAM now over that before, at the median channel."""
        if self.activity.rsam.empty or not self.before:
            return pd.Series(dtype=float)
        late = self._rsam_from(self.now.start_s).median()
        early = self._rsam_from(self.before.start_s, self.now.start_s).median()
        return (late / early.where(early > 0)).median()

    @cached_property
    def dead_stations(self) -> list[str]:
        """Those whose last minutes are far below their quiet ones in every band."""
        if self.activity.rsam.empty or not self.before:
            return []
        late = self._rsam_from(self.now.end_s - _DEAD_S).median()
        quiet = self._rsam_from(self.before.start_s, self.now.start_s).quantile(0.1)
        shares = (late / quiet).max(axis=1)
        return sorted({station_of(channel) for channel, _ in shares.index[shares < _DEAD_SHARE]})

    def _rsam_from(self, start_s: float, end_s: float = np.inf) -> DataFrameGroupBy:
        """Each band, by channel."""
        rsam = self.activity.rsam
        rsam = rsam[rsam["time"] >= pd.Timestamp(start_s, unit="s", tz="UTC")]
        by_channel = rsam[epoch_seconds(rsam["time"]) < end_s].groupby(["channel", "unit"])
        return by_channel[list(RSAM_BANDS_HZ)]

    @cached_property
    def types(self) -> pd.Series:
        """Each event's class or, with no model, its provisional type."""
        if self.activity.classes:
            return self.events["label"].fillna("").replace("", NOT_CLASSIFIED)
        return self.events["frequency_type"].map(_TYPES).fillna(NOT_MEASURED)

    @cached_property
    def colours(self) -> dict[str, str]:
        """Of each type, in the order in which they are stacked."""
        classes, found = self.activity.classes, set(self.types)
        if found == {NOT_MEASURED}:
            return {NOT_MEASURED: PALETTE[0]}
        named = class_colours(classes) if classes else _TYPE_COLOURS
        return named | dict.fromkeys(sorted(found - set(named)), MUTED)

    @cached_property
    def counts_now(self) -> pd.Series:
        types = self.types[self.counted & self.now.holds(self.times_s)]
        return types.value_counts().reindex(list(self.colours), fill_value=0)

    @cached_property
    def true_counts_now(self) -> pd.DataFrame:
        """By class, with `low` and `high`. It has no rows unless the model's confusion is known."""
        if self.activity.confusions is None or not self.activity.classes:
            return pd.DataFrame()
        events = self.events[self.counted & self.now.holds(self.times_s)]
        return class_counts(events, self.activity.classes, self.activity.confusions)

    @cached_property
    def channel(self) -> str:
        """The one at which events are most often largest."""
        return self._commonest("amplitude_channel")

    @cached_property
    def unit(self) -> str:
        return self._commonest("amplitude_unit")

    def _commonest(self, column: str) -> str:
        """Among the events of now that have an amplitude, or else among all that do."""
        values = self.events.loc[self.events["amplitude"] > 0, column]
        recent = values[self.now.holds(self.times_s[values.index])]
        return "" if values.empty else (recent if len(recent) else values).mode().iloc[0]

    @cached_property
    def amplitudes(self) -> pd.Series:
        """Those that can be compared, being in one unit. The rest are NaN."""
        amplitudes = self.events["amplitude"]
        return amplitudes.where(self.events["amplitude_unit"].eq(self.unit) & amplitudes.gt(0))

    @cached_property
    def magnitudes(self) -> pd.Series | None:
        """If they size as many events as the `amplitudes` do, in the periods compared."""
        compared = Period((self.before or self.now).start_s, self.now.end_s).holds(self.times_s)
        if (magnitudes := self.events.get("magnitude")) is None or magnitudes.isna().all():
            return None
        known, measured = (sizes[compared].count() for sizes in (magnitudes, self.amplitudes))
        return magnitudes if known >= measured else None

    @property
    def sizes(self) -> pd.Series:
        return self.amplitudes if self.magnitudes is None else self.magnitudes

    @property
    def clipped(self) -> pd.Series:
        """The events whose `sizes` are only lower bounds."""
        return self.events["clipped"].eq(True) & (self.magnitudes is None)

    @property
    def energies(self) -> pd.Series:
        """In no unit: only their ratios mean anything."""
        if self.magnitudes is not None:
            return 10 ** (1.5 * self.magnitudes)
        return self.amplitudes**2 * self.events["duration_s"].fillna(1)

    @cached_property
    def station_spans(self) -> dict[str, pd.DataFrame]:
        stations = {channel: station_of(channel) for channel in self.spans["channel"].unique()}
        return dict(list(self.spans.groupby(self.spans["channel"].map(stations))))

    def uptime(self, period: Period) -> pd.Series:
        """The share of the period that each station recorded."""
        edges_s = np.array([period.start_s, period.end_s])
        shares = {name: covered_shares(own, edges_s)[0] for name, own in self.station_spans.items()}
        return pd.Series(shares, dtype=float)


def _in_seconds(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(start_s=epoch_seconds(table["start"]), end_s=epoch_seconds(table["end"]))


def _without_strays(activity: Activity) -> tuple[Activity, pd.DataFrame]:
    """Less what a wrong clock has dated, and the `name` and `time` of each thing set aside.

    That is 1970, the future, or a scrap of waveforms that is over a year from any other.
    """
    spans, events = _in_seconds(activity.spans).sort_values("start_s"), activity.events
    latest_s, times_s = time.time() + HOUR_S, epoch_seconds(events["time"])
    lengths_s = spans["end_s"] - spans["start_s"]
    blocks = (spans["start_s"] - spans["end_s"].cummax().shift() > _YEAR_S).cumsum()
    stray = lengths_s.groupby(blocks).transform("sum") < min(HOUR_S, _STRAY_SHARE * lengths_s.sum())
    stray |= (spans["start_s"] > latest_s) | (spans["start_s"].abs() < _YEAR_S)
    # A catalogue in local time is hours ahead, and its last events matter most.
    last_s = np.max(spans["end_s"][~stray].to_numpy(), initial=latest_s + DAY_S)
    wrong = (times_s > last_s) | (np.abs(times_s) < DAY_S)
    if not (stray.any() or wrong.any()) or (stray.all() and (len(spans) or wrong.all())):
        return activity, pd.DataFrame()
    bad = spans[stray]
    ends_s = np.append(-np.inf, bad["end_s"].cummax())

    def in_strays(times: pd.Series) -> np.ndarray:
        at_s = epoch_seconds(times)
        # RSAM is stamped with the start of its minute or hour.
        return np.asarray(at_s <= ends_s[np.searchsorted(bad["start_s"] - HOUR_S, at_s, "right")])

    lost = in_strays(events["time"])
    strays = [
        pd.DataFrame({"name": bad["channel"], "time": bad["start"]}),
        pd.DataFrame({"name": "event " + events["event"], "time": events["time"]})[wrong & ~lost],
    ]
    kept = replace(
        activity,
        events=events[~wrong & ~lost],
        rsam=activity.rsam[~in_strays(activity.rsam["time"])],
        tremor=activity.tremor[~in_strays(activity.tremor["start"])],
        spans=spans.loc[~stray, list(activity.spans)],
    )
    return kept, pd.concat(strays)

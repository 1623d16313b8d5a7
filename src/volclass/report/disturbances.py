"""What changes the events that are found, and how they measure, while the events stay the same."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from volclass.report.wording import listed
from volclass.seismic.archive import covered_shares
from volclass.seismic.inventory import station_of
from volclass.seismic.rates import Period

TREMOR = "tremor"
_MANY_STATIONS = 0.25


@dataclass(frozen=True)
class Disturbances:
    """The recorded stretches of two periods, with any `cause` for which one is unlike the rest.

    That is `TREMOR`, or the names of the stations that stopped or started.
    """

    stretches: pd.DataFrame

    @cached_property
    def undisturbed(self) -> pd.DataFrame:
        return self.stretches[self.stretches["cause"] == ""]

    def at(self, times_s: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.stretches["end_s"], times_s)
        return np.append(self.stretches["cause"].to_numpy(), "")[places]

    def longest(self) -> str:
        """The cause that takes up most of the two periods, if there is any."""
        shares = self.stretches.groupby("cause")["share"].sum().drop("", errors="ignore")
        return str(shares.idxmax()) if len(shares) else ""


def find_disturbances(
    spans: pd.DataFrame, tremor: pd.DataFrame, leading: set[str], now: Period, before: Period
) -> Disturbances:
    """Tremor disturbs, and so does a change at a `leading` channel or at many stations."""
    spans = spans[spans["end_s"] > before.start_s]
    ends_s = pd.concat([spans, tremor])[["start_s", "end_s"]].to_numpy(float)
    edges_s = np.append(ends_s, [before.start_s, now.start_s, now.end_s])
    edges_s = np.unique(edges_s.clip(before.start_s, now.end_s))
    is_now = edges_s[1:] > now.start_s
    shares = np.diff(edges_s) / np.where(is_now, now.length_s, before.length_s)

    def covered(own: pd.DataFrame) -> np.ndarray:
        return covered_shares(own, edges_s) > 0.5 if len(own) else np.zeros(len(shares), bool)

    def unusual(own: pd.DataFrame) -> np.ndarray:
        """Usual is the state, up or down, that both periods have most of. Else it is before's."""
        up = covered(own)
        merits = [
            shares[state & ~is_now].sum() * (shares[state & is_now].sum() + 0.1)
            for state in (recorded & up, recorded & ~up)
        ]
        return np.asarray(up != (merits[0] >= merits[1]))

    recorded, causes = covered(spans), np.where(covered(tremor), TREMOR, "").astype(object)
    stations = spans["channel"].map({name: station_of(name) for name in spans["channel"].unique()})
    changed = pd.DataFrame({name: unusual(own) for name, own in spans.groupby(stations)})
    changed[changed.mean(axis=1) < _MANY_STATIONS] = False
    for channel, own in spans[spans["channel"].isin(leading)].groupby("channel"):
        changed[station_of(str(channel))] |= unusual(own)
    for state, rows in changed.groupby(list(changed)).indices.items():
        if np.any(state):
            causes[rows] = listed(list(changed.columns[np.atleast_1d(state)]))
    stretches = {"start_s": edges_s[:-1], "end_s": edges_s[1:], "share": shares, "cause": causes}
    return Disturbances(pd.DataFrame(stretches)[recorded])

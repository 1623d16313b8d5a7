"""Labels that go with the station, which a model would learn in place of the source."""

import numpy as np
import pandas as pd

_LEAST_GAP = 0.5
_CHANCE = 0.01


def station_note(labels: pd.Series, stations: pd.Series) -> str:
    """A warning of the class that goes most closely with one station, or "" if none does.

    The station's share of that class must exceed its share of the rest by a half, and by more than
    chance: Fisher's exact test, at 1% over all the pairs of a class and a station.

    >>> labels = pd.Series(["VT"] * 13 + ["LP"] * 48)
    >>> station_note(labels, pd.Series(["REF"] * 12 + ["RSO"] * 49)).split(": ")[1][:69]
    '12 of 13 VT events were clearest at REF, against 0 of the 48 others. '
    """
    from scipy.stats import hypergeom

    known = labels.ne("") & stations.ne("")
    table = pd.crosstab(labels[known], stations[known])
    if min(table.shape) < 2:
        return ""
    both, total = table.to_numpy(), known.sum()
    in_class, at_station = both.sum(axis=1, keepdims=True), both.sum(axis=0, keepdims=True)
    gaps = both / in_class - (at_station - both) / (total - in_class)
    chance = hypergeom.sf(both - 1, total, at_station, in_class) * both.size
    if not (suspect := (gaps >= _LEAST_GAP) & (chance < _CHANCE)).any():
        return ""
    # With two classes the tie goes to the smaller, which is the one that stands out.
    row, column = min(
        np.argwhere(suspect), key=lambda at: (-gaps[*at].round(6), in_class[at[0], 0])
    )
    count, members = both[row, column], in_class[row, 0]
    return (
        f"Labels go with the station: {count} of {members} {table.index[row]} events were clearest "
        f"at {table.columns[column]}, against {at_station[0, column] - count} of the "
        f"{total - members} others. A model may learn the station and not the source. Check those "
        "labels at another station."
    )

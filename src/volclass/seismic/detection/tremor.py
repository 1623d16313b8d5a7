"""Episodes in which the ground stays loud for minutes on end."""

import numpy as np
import pandas as pd

from volclass.seismic.activity import RSAM_BANDS_HZ, TREMOR_COLUMNS, typed

_BEGINS, _GOES_ON = 3, 2.2
"""Times the usual amplitude."""
_LEAST_MINUTES, _BRIDGED_MINUTES = 3, 3
_QUIET_SHARE, _USUAL_OVER = 0.1, "29D"
_LEAST_MINUTES_IN_A_DAY = 5


def find_tremor(minutes: np.ndarray) -> pd.DataFrame:
    """`TREMOR_COLUMNS`, from the `MINUTES` of every channel.

    It goes by each minute's median, which an event or two hardly moves. The rise must show at two
    stations, or at three of six or more, so wind or a road at one does not count.
    """
    hours, rows = np.unique(minutes["hour"], return_inverse=True)
    shape = len(hours), len(RSAM_BANDS_HZ), 60
    highest = np.zeros((3, *shape), np.float32)
    recording, raised = np.zeros((2, len(hours), 60), np.int16)
    sensors = pd.DataFrame({key: minutes[key].tolist() for key in ("channel", "calibrated")})
    for own in sensors.groupby(["channel", "calibrated"]).indices.values():
        medians, at = minutes["median"][own], rows[own]
        with np.errstate(all="ignore"):
            rises = np.nan_to_num(medians / _usual(medians, hours[at])[..., None], posinf=0)
        recording[at] += np.isfinite(medians).any(axis=1)
        raised[at] += rises.max(axis=1) >= _GOES_ON
        for rank in highest:
            rank[at], rises = np.maximum(rank[at], rises), np.minimum(rank[at], rises)
    agreed = np.choose(np.digitize(recording, [2, 6])[:, None], highest)
    loud = pd.DataFrame(
        agreed.transpose(0, 2, 1).reshape(-1, shape[1]), columns=list(RSAM_BANDS_HZ)
    )
    loud.index, stations = (60 * hours[:, None] + np.arange(60)).ravel(), raised.ravel()
    high = loud.max(axis=1).to_numpy() >= _GOES_ON
    loud, stations = loud[high], pd.Series(stations[high], loud.index[high])
    episodes = []
    for _, one in loud.groupby((np.diff(loud.index, prepend=-np.inf) > _BRIDGED_MINUTES).cumsum()):
        strong = one.index[one.max(axis=1) >= _BEGINS].to_numpy()
        if (strong[_LEAST_MINUTES - 1 :] - strong[: 1 - _LEAST_MINUTES] < _LEAST_MINUTES).any():
            span = pd.to_datetime([one.index[0], one.index[-1] + 1], unit="m", utc=True)
            rise = one.median()
            episodes.append((*span, rise.idxmax(), stations[one.index].max(), round(rise.max(), 1)))
    return typed(TREMOR_COLUMNS, episodes)


def _usual(medians: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """By hour and band: the quiet minutes of the quieter days in the weeks around."""
    days = pd.to_datetime(hours // 24, unit="D")
    by_minute = pd.DataFrame(medians.transpose(0, 2, 1).reshape(-1, medians.shape[1]))
    by_day = by_minute.groupby(days.repeat(60))
    quiet = by_day.quantile(_QUIET_SHARE).where(by_day.count() >= _LEAST_MINUTES_IN_A_DAY)
    usual = quiet.rolling(_USUAL_OVER, center=True).quantile(0.25, interpolation="lower")
    return usual.loc[days].to_numpy(np.float32)

import pandas as pd
import pytest

from volclass.seismic.archive import daily_uptime

HOUR = 3600


def spans(*hours):
    rows = [("XX.AAA..HHZ", start * HOUR, end * HOUR) for start, end in hours]
    return pd.DataFrame(rows, columns=["channel", "start_s", "end_s"])


def test_continuous_data_gives_the_share_of_each_day_with_overlaps_counted_once():
    uptime = daily_uptime(spans((0, 6), (1, 2), (3, 9), (21, 36)), pd.DataFrame(), range(3))
    assert list(uptime["uptime"]) == pytest.approx([12 / 24, 12 / 24, 0])


def test_triggered_data_gives_the_share_of_events():
    attempts = pd.DataFrame(
        {"event": list("abcd"), "channel": "XX.AAA..HHZ", "onset_s": HOUR, "recorded": [1, 1, 1, 0]}
    )
    uptime = daily_uptime(spans((1, 1.02)), attempts, range(1))
    assert uptime[["uptime", "measure"]].to_numpy().tolist() == [[0.75, "events"]]

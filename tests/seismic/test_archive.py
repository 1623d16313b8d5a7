import gzip

import numpy as np
import pandas as pd
import pytest

from tests.seismic.detection.records import START, network, stream
from tests.seismic.signals import encoded
from volclass.seismic import archive
from volclass.seismic.archive import Archive, daily_uptime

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


def test_files_that_do_not_all_fit_in_memory_are_decoded_a_few_times(tmp_path, monkeypatch):
    records = np.round(network(2400, 6))
    records[2, 50_000:61_000] = np.nan
    for at, trace in enumerate(stream(records)):
        trace.write(tmp_path / f"{at}.mseed", "MSEED")
    decoded, read_file = [], archive.read_file
    monkeypatch.setattr(archive, "read_file", lambda file: decoded.append(file) or read_file(file))
    monkeypatch.setattr(archive, "_MOST_DECODED_BYTES", records.size * 4 // 2)
    opened = Archive(tmp_path)
    for first_s in [*range(0, 2300, 100), 300]:
        for samples, channel in zip(records, opened.channels, strict=True):
            start_s = START.timestamp + first_s
            found = opened.read(channel, start_s, start_s + 120)
            np.testing.assert_array_equal(found.samples, samples[100 * first_s :][:12_000])
    # Half fits, so a file is read in three parts, after a first try and before the step back.
    assert len(decoded) <= 5 * 7


def test_a_day_file_is_opened_to_check_its_name_only_when_it_is_new(tmp_path, monkeypatch):
    def write(trace):
        trace.write(tmp_path / f"{first.id}.D.{START.strftime('%Y.%j')}", "MSEED")

    first, other = stream(np.round(network(60, 2)))
    first.stats.starttime = other.stats.starttime = START + 60
    write(first)
    known, opened, first_record = Archive(tmp_path).learnt, [], archive.first_record
    monkeypatch.setattr(archive, "first_record", lambda f: opened.append(f) or first_record(f))
    again = Archive(tmp_path, known)
    assert list(again.channels) == [first.id] and again.learnt == known and not opened
    write(other.slice(endtime=START + 90))
    assert other.id in Archive(tmp_path, known).channels and len(opened) == 1


def test_a_compressed_day_file_is_known_by_its_name_without_being_decoded(tmp_path, monkeypatch):
    (trace,) = stream(np.round(network(60, 1)))
    (tmp_path / f"{trace.id}.D.2024.061.gz").write_bytes(gzip.compress(encoded(trace)))
    monkeypatch.delattr(archive, "read_headers")
    found = Archive(tmp_path).read(trace.id, START.timestamp, START.timestamp + 60)
    np.testing.assert_array_equal(found.samples, trace.data)

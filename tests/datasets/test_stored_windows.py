"""A growing archive: only what is new or has changed is cut again."""

import shutil
from unittest.mock import patch

import pytest

from tests.seismic.signals import LP, START, encoded, event_trace
from volclass.core.files import folder_hash
from volclass.datasets import open_dataset, stored_windows
from volclass.datasets.stored_windows import StoredWindows
from volclass.pipeline import stages
from volclass.seismic import archive

DAY_S = 86400


@pytest.fixture
def grow(tmp_path, make_project, monkeypatch):
    (tmp_path / "sds").mkdir()
    (tmp_path / "stations.csv").write_text("station,lat,lon\nAAA,0,0\nBBB,0,0.01")
    inputs = {"catalogue": "events.csv", "stations": "stations.csv", "waveforms": "sds"}
    entry = {key: str(tmp_path / name) for key, name in inputs.items()}
    project = make_project(catalogues={"v": entry | {"subset": {"centre": [0, 0]}}})
    times, opened = set(), []
    for name in ("read_file", "read_spans"):
        read = getattr(archive, name)
        monkeypatch.setattr(archive, name, lambda f, read=read: opened.append(f) or read(f))

    def grow(days, seconds=(20,), **event):
        """Record or replace some days, run the stages, and give the days that were opened."""
        for start in (START + DAY_S * day for day in days):
            for channel in ("XX.AAA..HHZ", "XX.AAA..HHN", "XX.BBB..HHZ"):
                one = event_trace(onset_s=20, length_s=60, channel=channel, start=start, **event)
                (tmp_path / f"sds/{channel}.D.2024.{start.julday:03}").write_bytes(encoded(one))
        times.update(str(START + DAY_S * day + s) for day in days or [0] for s in seconds)
        (tmp_path / "events.csv").write_text("\n".join(["time", *sorted(times)]))
        opened.clear()
        for stage in ("catalogue", "windows", "features"):
            stages.run_stage(project, stage, "v")
        return {int(file.suffix[1:]) - START.julday for file in opened}, open_dataset(project, "v")

    return grow


def test_a_day_is_cut_again_only_if_its_files_or_events_change(grow):
    assert grow([0, 1, 2])[0] == {0, 1, 2}
    assert grow([3])[0] == {3}
    opened, dataset = grow([1], centre_hz=LP)
    assert opened == {1} and dataset.features()["frequency_index"].argmin() == 1
    assert dataset.features()["horizontal_low"].abs().max() < 0.05
    opened, dataset = grow([], seconds=[22])
    assert opened == {0} and list(dataset.cuts.left_out["reason"]) == ["overlapped"]

    piecemeal = [folder_hash(record.folder) for record in (dataset.cuts, dataset.measured)]
    shutil.rmtree(dataset.project.cache_dir)
    opened, dataset = grow([])
    assert opened == {0, 1, 2, 3}
    assert [folder_hash(record.folder) for record in (dataset.cuts, dataset.measured)] == piecemeal


def test_a_new_day_redoes_only_the_last_minutes_of_the_day_before(grow):
    grow([0], seconds=[20, *(DAY_S / 2 - before_s for before_s in (1800, 640, 30))])  # From noon.
    with patch.object(stored_windows, "_save_day", wraps=stored_windows._save_day) as save:
        grow([0.5])
    cut = [one.event for call in save.call_args_list for one in call.args[0]]
    assert [event[9:15] for event in cut] == ["234920", "235930", "000020"]


def test_an_earlier_day_is_not_written_or_read_again_and_a_withdrawn_one_goes(
    grow, monkeypatch, tmp_path
):
    dataset = grow([0, 1])[1]
    days, read, original = dataset.cuts.days_folder, [], StoredWindows._read
    before = {file: file.stat().st_ino for file in days.iterdir()}
    monkeypatch.setattr(StoredWindows, "_read", lambda s, day: read.append(day) or original(s, day))
    grow([2])
    (new,) = set(days.iterdir()) - set(before)
    assert read == [new.stem] and all(file.stat().st_ino == before[file] for file in before)

    # As after `dvc checkout` of another commit.
    right = (first := min(before)).read_bytes()
    first.write_bytes(right[:-8] + bytes(range(8)))
    header, *times, _ = (tmp_path / "events.csv").read_text().splitlines()
    (tmp_path / "events.csv").write_text("\n".join([header, *times]))
    for stage in ("catalogue", "windows"):
        stages.run_stage(dataset.project, stage, "v")
    assert set(days.iterdir()) == set(before) and first.read_bytes() == right

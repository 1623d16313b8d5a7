"""The count through its server. Dark grains are juvenile, and pale ones lithic."""

import re
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from tests.counting.slides import write_scan, write_views
from volclass.api import ash
from volclass.ash.segmentation import segment
from volclass.ash.settings import DEFAULT_SCANNING, ComponentrySettings, ScanSettings
from volclass.core.errors import InputError
from volclass.counting import store as stored
from volclass.counting.app import counting_app
from volclass.counting.intake import settle_classes
from volclass.counting.labelled_set import write_labelled_set
from volclass.counting.results import tell_unfinished, write_results
from volclass.counting.serving import open_tally
from volclass.datasets import open_dataset
from volclass.pipeline import stages


class Counter:
    def __init__(self, tally):
        self.tally, self.client = tally, TestClient(counting_app(tally))

    def deal(self, url="/count?picture=1"):
        self.page = self.client.get(url).text
        return re.findall(r'data-key="(\w+)"', self.page)

    def truth(self, key):
        return "lithic" if self.tally.grains.at[int(key), "pale"] else "juvenile"

    def label(self, keys, label=None):
        labels = {key: label or self.truth(key) for key in keys}
        return self.client.patch("/labels", json={"labels": labels})

    def look(self):
        """In a network's place, each grain's mean colour."""
        pixels = partial(stored.pixels, self.tally.store)
        self.tally.looks.rows = {at: pixels(at).mean(axis=(0, 1)) for at in self.tally.grains.index}

    def edit(self, tool, *points):
        return self.client.patch("/outlines?picture=1", json={"tool": tool, "points": points})

    def juvenile(self):
        return self.tally.componentry().table().set_index("class").loc["juvenile"]

    def panel(self):
        return self.client.get("/shares?picture=1").text


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / "slide.png", dark=30, pale=90)


@pytest.fixture
def start(tmp_path):
    """Each start ends the one before."""

    def start(*paths, classes=(), margin=0.05, scanning=DEFAULT_SCANNING, folder="out", **sample):
        running.close()
        settings = ComponentrySettings(margin=margin), scanning, sample
        opened = open_tally(tmp_path / folder, paths, None, classes, *settings)
        return Counter(running.enter_context(opened))

    with ExitStack() as running:
        yield start


def test_half_a_round_shows_at_once_but_is_not_handed_on(start, scan):
    count = start(scan, margin=0.4)
    keys = count.deal()
    count.label(keys[:-1])
    assert "24 of 120 grains counted" in count.panel() and "You can stop" not in count.panel()
    assert count.deal() == keys
    assert "Finish a round first" in count.client.get("/page").text
    write_labelled_set(count.tally)
    with pytest.raises(InputError, match="No round of that count is finished"):
        ash.componentry(count.tally.folder)
    count.label(keys[-1:])
    assert "You can stop" in count.panel()
    assert count.juvenile()["share"] == sum(count.truth(key) == "juvenile" for key in keys) / 25


def test_rounds_are_dealt_at_random_and_like_lies_with_like(start, scan):
    count = start(scan)
    keys = count.deal()
    assert len(keys) == 25 and np.ptp(list(map(int, keys))) > 60
    for group in count.page.split('role="group"')[1:]:
        assert len(set(map(count.truth, re.findall(r'data-key="(\w+)"', group)))) == 1


def test_the_model_learns_the_sample_and_narrows_the_interval(start, scan):
    count = start(scan)
    for _ in range(2):
        count.label(count.deal())
    by_hand = count.juvenile()
    count.look()
    learnt = count.juvenile()
    assert learnt["share"] == pytest.approx(0.25, abs=0.02)
    assert learnt["high"] - learnt["low"] < 0.9 * (by_hand["high"] - by_hand["low"])
    assert learnt["checked_share"] == by_hand["share"]
    count.tally.looks.trained_on = set(count.tally.sample(1).counted)
    assert count.juvenile().equals(by_hand)


def test_rounds_have_each_kind_in_proportion_once_the_model_has_learnt_them(start, scan):
    count = start(scan)
    count.look()
    count.label(count.deal())
    for _ in range(3):
        left = count.tally.sample(1).left
        expected = 25 * np.mean([count.truth(key) == "juvenile" for key in left])
        before, keys = count.juvenile()["share"], count.deal()
        assert count.juvenile()["share"] == pytest.approx(before, abs=1e-5)
        count.label(keys)
        assert abs(sum(count.truth(key) == "juvenile" for key in keys) - expected) < 1
        assert count.tally.grains["round"].gt(0).is_monotonic_decreasing


def test_a_scan_that_joins_a_sample_late_catches_up(start, scan, tmp_path):
    count = start(scan, sample="A")
    count.look()
    for _ in range(3):
        count.label(count.deal())
    count = start(write_scan(tmp_path / "late.png", dark=30, pale=90, seed=1), sample="A")
    count.look()
    assert set(count.tally.grains["picture"][list(map(int, count.deal()))]) == {2}


def test_labels_that_follow_suggestions_are_kept_but_never_counted(start, scan, tmp_path):
    count = start(scan)
    count.look()
    count.label(count.deal())
    count.label(count.deal())
    assert "Suggested" not in count.page and not count.deal("/sort?picture=1")
    before, suggested = count.juvenile(), count.deal("/sort?picture=1&after=0")
    assert count.deal("/sort?picture=1&after=0") == suggested
    shown = count.tally.grains["suggested"][list(map(int, suggested))]
    assert list(shown) == list(map(count.truth, suggested))
    count.label(suggested, "altered")
    pd.testing.assert_series_equal(count.juvenile(), before)
    write_labelled_set(count.tally)
    assert pd.read_csv(tmp_path / "out/labels.csv")["label"].eq("altered").sum() == 60
    table = ash.componentry(tmp_path / "out").table()
    assert list(table["class"]) == ["juvenile", "lithic"] and set(table["checked"]) == {50}
    assert set(table["grains"]) == {120}
    assert len(rest := count.deal()) == 10 and not {*rest} & {*suggested}


def test_the_folder_is_a_labelled_set_without_what_is_no_grain(start, scan, make_project):
    count = start(scan, date="2027-03-01")
    write_labelled_set(count.tally)
    dust, *keys = count.deal()
    count.label(keys)
    count.label([dust], "not a grain")
    write_labelled_set(count.tally)
    assert (count.juvenile()["checked"], count.juvenile()["grains"]) == (24, 119)
    project = make_project(ash={"mine": {"path": str(count.tally.folder)}})
    for stage in (stages.ash_index, stages.features):
        stage(project, "mine")
    dataset = open_dataset(project, "mine")
    items, dark = dataset.items(), dataset.features()["value_mean"] < 100
    labels = items["label"][items["label"] != ""]
    assert len(items) == 119 and len(labels) == 24
    assert labels.eq("juvenile").tolist() == dark[labels.index].tolist()
    assert items[["sample", "date"]].drop_duplicates().to_numpy().tolist() == [
        ["slide", "2027-03-01"]
    ]


def test_a_split_grain_is_asked_about_again_and_undo_restores_its_label(start, tmp_path):
    count = start(write_scan(tmp_path / "few.png", 4, 8))
    count.label(count.deal())
    assert "the juvenile share is 33%" in count.client.get("/page").text
    assert count.edit("split", (35, 5), (35, 55)).status_code == 204
    write_results(count.tally)
    assert "Not counted yet: few" in (
        page := (tmp_path / "out/componentry.html").read_text("utf-8")
    )
    assert "33%" not in re.sub("(?s)<style.*</style>", "", page)
    assert "juvenile" not in (tmp_path / "out/componentry.csv").read_text()
    assert len(count.deal()) == 13 and count.page.count('data-label=""') == 2
    assert not count.tally.componentry().samples
    count.edit("undo", (0, 0))
    assert (count.juvenile()["checked"], count.juvenile()["share"]) == (12, 1 / 3)
    count.edit("remove", (35, 35))
    write_labelled_set(count.tally)
    assert len(list((tmp_path / "out/grains").iterdir())) == 11


def test_later_scans_join_their_sample_or_give_the_trend(start, tmp_path):
    first, second, third = (
        write_scan(tmp_path / f"day {day}/slide.png", dark, 24 - dark, day)
        for day, dark in enumerate([0, 1, 20])
    )
    for picture, (path, date) in enumerate([(first, "01"), (second, "01"), (third, "09")], 1):
        count = start(first, path, sample="vent", date=f"2027-03-{date}")
        count.label(count.deal(f"/count?picture={picture}"))
    count = start()
    assert [sample.checked for sample in count.tally.componentry().samples] == [48, 24]
    page = count.client.get("/page").text
    assert "rose by more than chance (2.1% to 83%" in page and "share by date" in page
    details = {"sample": "<b>flank", "date": "", "size_fraction": "-1phi0phi", "volcano": ""}
    count.client.patch("/details?picture=2", json=details | {"um_per_px": 5}).raise_for_status()
    assert "&lt;b&gt;flank (phi-1phi0): the juvenile share is 4%" in count.client.get("/page").text


def test_what_a_sample_lacked_goes_to_all_its_scans_and_to_later_ones(start, tmp_path):
    scans = [write_scan(tmp_path / f"{seed}.png", 4, 8, seed) for seed in range(3)]
    count = start(*scans[:2], sample="vent")

    def describe(date):
        count.client.patch("/details?picture=1", json={"volcano": "Etna"})
        count.client.patch("/details?picture=2", json={"date": date})
        return [len(sample.pictures) for sample in count.tally.samples()]

    assert describe("0002-03-01") == describe("2027-03-01") == [2] and describe("2027-03-02") == [
        1,
        1,
    ]
    assert start(scans[2], date="2027-03-09").tally.pictures["volcano"].tolist() == ["Etna"] * 3


def test_a_scan_that_was_saved_again_is_not_counted_twice(start, scan):
    start(scan)
    Image.open(scan).copy().save(scan, dpi=(1200, 1200))
    count = start(scan)
    assert len(count.tally.grains) == 120
    assert count.edit("split", (35, 5), (35, 55)).status_code == 204


def test_options_that_come_too_late_for_a_scan_are_named(start, scan, caplog):
    start(scan, scanning=(first := ScanSettings(um_per_px=52)))
    start(scan, scanning=first)
    assert "keeps" not in caplog.text
    start(scan, scanning=ScanSettings(um_per_px=5.2, smallest_px=90))
    assert "slide keeps the scale" in caplog.text and "slide keeps its grains" in caplog.text


def test_on_stopping_the_watched_grains_of_an_unfinished_round_are_named(start, scan, caplog):
    count = start(scan)
    count.label(count.deal(), "lithic")
    count.label(count.deal()[:6], "juvenile")
    tell_unfinished(count.tally)
    assert "slide: none of the counted grains is juvenile. But you labelled 6" in caplog.text


def test_counts_of_scans_that_share_a_name_stay_apart_with_their_other_grains(
    start, scan, tmp_path
):
    for label in (labels := ["juvenile", "lithic"]):
        count = start(scan, folder=label)
        count.label(count.deal(), label)
        write_labelled_set(count.tally)
    found = ash.componentry([tmp_path / label for label in labels]).table()
    juvenile = found.loc[found["class"] == "juvenile", ["grains", "checked", "share"]]
    assert juvenile.to_numpy().tolist() == [[120, 25, 1], [120, 25, 0]]


def test_it_opens_at_the_first_sample_that_needs_work(start, tmp_path):
    count = start(*(write_scan(tmp_path / f"{day}.png", 2, 4, day) for day in range(3)))
    opened = [count.client.get("/").url.raw_path]
    count.label(count.deal())
    opened.append(count.client.get("/").url.raw_path)
    count.deal("/count?picture=3")
    opened.append(count.client.get("/").url.raw_path)
    assert opened == [b"/scan?picture=1", b"/scan?picture=2", b"/count?picture=3&round=2"]


def test_a_scan_that_looks_wrong_says_so_wherever_its_shares_are(start, scan, monkeypatch):
    def doubted(*given):
        return replace(segment(*given), doubt="They are piled up.")

    monkeypatch.setattr("volclass.ash.scans.segment", doubted)
    count = start(scan)
    count.label(count.deal())
    for page in ("/scan?picture=1", "/shares?picture=1", "/page"):
        assert "They are piled up." in count.client.get(page).text


def test_only_the_sharpest_view_of_a_grain_is_shown(start, tmp_path):
    (folder := tmp_path / "views").mkdir()
    write_views(folder)
    (folder / "labels.csv").write_text("file,grain\na.png,1\nb.png,1\nc.png,1\n")
    for _ in range(2):
        assert list(start(folder).tally.grains["file"]) == ["b.png"]


def test_a_moved_scan_is_still_counted_and_can_be_named_again(start, scan):
    start(scan)
    moved = shutil.move(scan, scan.with_name("moved.png"))
    count = start()
    assert "has moved or changed" in count.edit("split", (35, 5), (35, 55)).text
    assert count.client.get(f"/item-{count.deal()[0]}/main.png").content.startswith(b"\x89PNG")
    start(moved)
    assert start().edit("split", (35, 5), (35, 55)).status_code == 204


@pytest.mark.parametrize(
    ("of_model", "classes"),
    [
        (["Lithic", "altered"], ["juvenile", "Lithic", "altered", "free_crystal"]),
        (["blocky", "shard"], ["blocky", "shard"]),
        (["blocky", "Not_a_grain", "shard"], ["blocky", "shard"]),
    ],
)
def test_a_model_that_has_met_no_juvenile_leaves_a_key_for_it(tmp_path, of_model, classes):
    with closing(stored.open_store(tmp_path)) as store:
        assert list(settle_classes(store, (), of_model)) == classes


def test_bad_requests_change_nothing(start, scan):
    count = start(scan)
    keys = count.deal()
    undealt = str(count.tally.sample(1).left[0])
    details = dict.fromkeys(["sample", "size_fraction", "volcano"], "") | {"um_per_px": None}
    replies = [
        count.label(keys, "pumice"),
        count.label([keys[0], undealt]),
        count.client.patch("/details?picture=1", json=details | {"date": "3/1/27"}),
        count.edit("add", (1e9, 0)),
        count.client.get("/count?picture=7"),
        count.client.get("/item-999/main.png"),
    ]
    assert [reply.status_code for reply in replies] == [422, 404, 422, 422, 404, 404]
    assert set(start().tally.grains["label"]) == {""}


def test_no_start_loses_work(start, scan, tmp_path):
    count = start(scan, classes=["glass", "rock"])
    count.label(count.deal(), "glass")
    given = None, (), ComponentrySettings(), DEFAULT_SCANNING, {}
    for folder, said in [(tmp_path, "holds other work"), (tmp_path / "out", "in another count")]:
        with pytest.raises(InputError, match=said), open_tally(folder, [scan], *given):
            pass
    with pytest.raises(InputError, match="labelled glass, so that must stay"):
        start(scan, classes=["rock", "crystal"])
    count = start(tmp_path)
    assert (count.tally.classes, len(count.tally.grains)) == (["glass", "rock"], 120)
    (tmp_path / "out/labels.csv").write_text(mine := "file,label\nmy,edit\n")
    write_labelled_set(count.tally)
    assert (tmp_path / "out/labels.csv.1.old").read_text() == mine

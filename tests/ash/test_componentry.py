from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

from tests.counting.slides import write_views
from volclass.api import ash
from volclass.ash.checks import random_grains
from volclass.ash.componentry import SAMPLE_KEYS, Componentry, labelled_componentry, model_shares
from volclass.ash.settings import ComponentrySettings
from volclass.ash.verdicts import advice, as_text
from volclass.core.errors import InputError
from volclass.demo.particles import draw_particle
from volclass.learn.confusion import confusion_draws, one_against_rest
from volclass.report.ash_shares import recycled_note

CLASSES = ["glass", "rock"]
SETTINGS = ComponentrySettings(watch="glass")


def labelled(glass, rock, **columns):
    return pd.DataFrame({"label": ["glass"] * glass + ["rock"] * rock, **columns})


@pytest.mark.parametrize(
    ("classes", "looked_for"), [(["Lithics", "altered"], True), (["blocky", "shard"], False)]
)
def test_juvenile_is_reported_missing_only_among_its_own_kind_of_classes(classes, looked_for):
    found = labelled_componentry(pd.DataFrame({"label": classes * 10}), ComponentrySettings())
    assert ("juvenile" in as_text(found)) == bool(recycled_note(found)) == looked_for


def predicted(rng, truths, false_alarms=0.15, hits=0.8):
    chance = np.where(truths == "glass", hits, false_alarms)
    return np.where(rng.random(len(truths)) < chance, "glass", "rock")


def confusion(samples=12, false_alarms=lambda rng: 0.15):
    rng, truths = np.random.default_rng(0), np.repeat(CLASSES, 150)
    held_out = pd.concat(
        pd.DataFrame({"sample": str(sample), "duplicate_group": "", "truth": truths}).assign(
            label=predicted(rng, truths, false_alarms(rng))
        )
        for sample in range(samples)
    )
    return confusion_draws(held_out.reset_index(drop=True), CLASSES)


def by_model(labels, draws):
    counts = np.array([np.sum(np.array(labels) == name) for name in CLASSES])
    rates = [one_against_rest(draws, at, counts) for at in (0, 1)]
    return model_shares(["", "A7", "", ""], CLASSES, counts, rates, unfamiliar=0)


def glass(labels, draws):
    sample = by_model(labels, draws)
    return sample.shares.loc["glass"], sample.evidence["glass"]


@given(st.integers(2, 150), st.integers(60, 300))
def test_labelled_intervals_are_wilsons(count, others):
    row = labelled_componentry(labelled(count, others), SETTINGS).samples[0].shares.loc["glass"]
    expected = binomtest(count, count + others).proportion_ci(method="wilson")
    assert row["share"] == pytest.approx(count / (count + others))
    assert (row["low"], row["high"]) == pytest.approx(expected, abs=1e-4)


def test_none_seen_gives_the_rule_of_three():
    found = labelled_componentry(labelled(0, 100), SETTINGS)
    row = found.table().set_index("class").loc["glass"]
    assert row["detection_limit"] == pytest.approx(1 - 0.05 ** (1 / 100), abs=0.001)
    assert (row["share"], row["low"], row["detected"]) == (0, 0, False)
    assert "no glass grain was seen" in as_text(found)


def test_the_watched_class_is_counted_however_it_is_typed():
    pictures = pd.DataFrame({"label": ["Glass.", "Glass.", "glass", "rock"]})
    found = labelled_componentry(pictures, SETTINGS)
    assert found.samples[0].shares["share"].to_dict() == {"Glass.": 0.75, "rock": 0.25}
    assert found.settings.watch == "Glass."


def test_a_sheet_has_each_kind_in_proportion_and_an_empty_row_comes_up_again():
    grains = pd.DataFrame({"area_px": range(200), "truth": "", **dict.fromkeys(SAMPLE_KEYS, "")})
    unaided = pd.DataFrame(np.repeat(np.eye(2), [40, 160], axis=0))
    first = random_grains(grains, unaided).index
    assert (len(first), sum(first < 40)) == (50, 10) and np.diff(first < 40).sum() > 5
    grains.loc[first[1:], "truth"] = "rock"
    assert list(random_grains(grains, unaided).index.intersection(first)) == [first[0]]


def test_grains_needed_follow_the_binomial_formula():
    evidence = labelled_componentry(labelled(50, 50), SETTINGS).samples[0].evidence["glass"]
    assert 100 + evidence.more_for_margin(0.05, 0.5) == pytest.approx(1.96**2 / 0.01, rel=0.02)


def test_the_advice_before_any_check_holds_whatever_the_share_turns_out_to_be():
    text = advice(by_model(["glass"] * 9 + ["rock"] * 55, confusion()), SETTINGS).text
    assert "73 to 381 grains" in text and "will take another scan" in text
    for glassy, grains in [(0, 73), (190, 381)]:
        counted = [labelled(glassy, n - glassy) for n in (grains - 1, grains)]
        samples = [labelled_componentry(rows, SETTINGS).samples[0] for rows in counted]
        assert [advice(sample, SETTINGS).reached for sample in samples] == [False, True]


def test_a_detection_limit_is_wanted_only_while_none_is_seen():
    settings = ComponentrySettings(watch="glass", detection_limit=0.01)
    cases = [labelled(0, 298), labelled(0, 299), labelled(1, 200)]
    samples = [labelled_componentry(rows, settings).samples[0] for rows in cases]
    assert [advice(sample, settings).reached for sample in samples] == [False, True, True]


def test_grains_that_were_labelled_outside_a_count_are_not_counted():
    pictures = labelled(5, 3, counted=["no", "No", "FALSE", "0"] + ["yes"] * 4)
    assert list(labelled_componentry(pictures, SETTINGS).table()["share"]) == [0.25, 0.75]


def test_a_grain_counts_once_however_many_views_it_has():
    pictures = labelled(3, 3, grain=["a", "a", "a", "a", "", ""], sample=list("111222"))
    assert [sample.grains for sample in labelled_componentry(pictures, SETTINGS).samples] == [1, 3]


def test_a_tally_counts_its_grains_and_not_its_rows_or_its_dust():
    tally = pd.DataFrame({"label": ["glass", "rock", "Not a grain"], "Count": [5, 15, 9]})
    assert ash.componentry(tally.rename(columns={"Count": "N"})).samples[0].grains == 2
    (sample,) = ash.componentry(tally, SETTINGS).samples
    assert (sample.grains, sample.shares["share"].tolist()) == (20, [0.25, 0.75])
    for counts, why in [([0.2, 0.8, 0], "row 2: Count is no number"), ([1e12, 1, 1], "limit")]:
        with pytest.raises(InputError, match=why):
            ash.componentry(tally.assign(Count=counts))


def test_a_sample_that_is_not_tested_for_change_is_named():
    pictures = [
        labelled(0, 50, sample="a", date="2030-01-01", volcano="Etna"),
        labelled(0, 50, sample="b", date="2030-01-02", volcano="etna"),
        labelled(40, 10, sample="c", date="2030-01-03", volcano=""),
    ]
    text = as_text(labelled_componentry(pd.concat(pictures, ignore_index=True), SETTINGS))
    assert "From a (2030-01-01) to b (2030-01-02), the glass share shows no change" in text
    assert "Not tested for change: c (2030-01-03)." in text


def test_only_like_size_fractions_are_compared_and_in_order_of_date():
    pictures = pd.concat(
        [
            labelled(40, 60, sample="a", date="2030-02-01", size_fraction="coarse"),
            labelled(10, 90, sample="b", date="2030-01-01", size_fraction="coarse"),
            labelled(80, 20, sample="b", date="2030-01-01", size_fraction="fine"),
            labelled(76, 24, sample="a", date="2030-02-01", size_fraction="fine"),
        ],
        ignore_index=True,
    )
    changes = labelled_componentry(pictures, SETTINGS).changes()
    assert changes[["share_before", "share_after", "changed"]].to_numpy().tolist() == [
        [0.1, 0.4, True],
        [0.8, 0.76, False],
    ]


def test_the_correction_is_rogan_and_gladens():
    row, evidence = glass(["glass"] * 410 + ["rock"] * 590, confusion())
    assert row["counted"] == 0.41
    assert evidence.quantile(0.5) == pytest.approx((0.41 - 0.15) / (0.8 - 0.15), abs=0.02)
    assert row["detected"]


def test_a_model_that_hardly_errs_gives_a_share_by_itself():
    row, _ = glass(["glass"] * 300 + ["rock"] * 700, np.tile(np.eye(2), (100, 1, 1)))
    assert (row["share"], row["high"]) == pytest.approx((0.3, 0.329), abs=0.002)


def test_a_rise_from_what_cannot_be_told_from_zero_is_reported():
    exact = np.tile(np.eye(2), (100, 1, 1))
    samples = [
        replace(by_model(["glass"] * glassy + ["rock"] * 300, exact), date=f"2030-01-0{day}")
        for day, glassy in enumerate([0, 0, 200], 1)
    ]
    text = as_text(Componentry(samples, SETTINGS))
    assert "cannot tell if the glass share changed" in text
    assert "rose by more than chance (0-0.9% to 36-44%" in text


def test_false_alarms_alone_are_not_magma():
    row, evidence = glass(["glass"] * 150 + ["rock"] * 850, confusion())
    assert (row["low"], row["detected"]) == (0, False)
    assert np.isnan(row["share"])
    text = as_text(Componentry([by_model(["glass"] * 150 + ["rock"] * 850, confusion())], SETTINGS))
    assert "A7: the model alone cannot tell the glass share" in text and "15%" not in text
    assert 0.05 < evidence.detection_limit() < 0.6


def test_intervals_widen_with_fewer_known_samples():
    labels = predicted(np.random.default_rng(1), np.tile(["glass", "rock", "rock"], 200))
    rows = [glass(labels, confusion(samples))[0] for samples in (1, 12)]
    one, many = (row["high"] - row["low"] for row in rows)
    assert one > many


def test_intervals_cover_when_confusion_differs_between_samples():
    def false_alarms(rng):
        return rng.beta(4, 22)

    rng, draws = np.random.default_rng(2), confusion(8, false_alarms)
    covered, claimed = [], []
    for share in [0, 0.05, 0.3, 0.6] * 25:
        truths = np.where(rng.random(300) < share, "glass", "rock")
        row, _ = glass(predicted(rng, truths, false_alarms(rng)), draws)
        covered.append(row["low"] <= share <= row["high"])
        claimed.append(row["detected"] and not share)
    assert np.mean(covered) >= 0.9
    assert sum(claimed) <= 1


def test_two_folders_of_one_name_are_two_samples(tmp_path):
    for month, label in {"jan": "glass", "feb": "rock"}.items():
        (folder := tmp_path / month / "photos").mkdir(parents=True)
        write_views(folder)
        (folder / "labels.csv").write_text(
            "file,label" + "".join(f"\n{n}.png,{label}" for n in "abc")
        )
    found = ash.componentry(sorted(tmp_path.glob("*/photos")), SETTINGS)
    assert [sample.shares.at["glass", "share"] for sample in found.samples] == [0, 1]


def counted(found):
    table = found.table().set_index("class")
    return (table["counted"] * table["checked"]).round().to_dict()


def test_views_that_disagree_evenly_leave_their_grain_uncounted():
    views = pd.DataFrame({"label": [*CLASSES, "rock", "rock", "glass"], "grain": [*"aabbb"]})
    assert counted(labelled_componentry(views, SETTINGS)) == {"glass": 0, "rock": 1}


def test_a_copy_counts_once_and_a_divided_label_as_its_leading_class(tmp_path):
    write_views(tmp_path)
    (tmp_path / "a copy.png").write_bytes((tmp_path / "a.png").read_bytes())
    (tmp_path / "labels.csv").write_text(
        "file,label,share:glass,share:rock\n"
        "a.png,glass,,\na copy.png,glass,,\nb.png,,0.3,0.7\nc.png,rock,0.5,0.5\n"
    )
    assert counted(ash.componentry(tmp_path, SETTINGS)) == {"glass": 1, "rock": 2}


def test_a_tie_does_not_go_to_a_class_that_has_no_share_in_it(tmp_path):
    write_views(tmp_path)
    (tmp_path / "labels.csv").write_text(
        "file,label,share:glass,share:rock\na.png,glass,,\nb.png,Rock,0.5,0.5\nc.png,foam,0.5,0.5\n"
    )
    assert counted(ash.componentry(tmp_path, SETTINGS)) == {"glass": 1, "rock": 1}


def test_a_picture_in_two_class_folders_is_named(tmp_path, caplog):
    for name in CLASSES:
        (tmp_path / name).mkdir()
        write_views(tmp_path / name)
    (tmp_path / "glass/a.png").unlink()
    (tmp_path / "rock/b.png").unlink()
    assert counted(ash.componentry(tmp_path, SETTINGS)) == {"glass": 1, "rock": 1}
    assert f"{tmp_path}/glass/c.png and {tmp_path}/rock/c.png" in caplog.text
    assert "a.png" not in caplog.text


@pytest.mark.parametrize("suffix", [".tif", ".jpg"])
def test_a_copy_in_another_format_counts_once_but_a_namesake_does_not(tmp_path, suffix):
    rng = np.random.default_rng(0)
    for name in CLASSES:
        (tmp_path / name).mkdir()
        first, second = (draw_particle(rng, "lithic")[..., :3] for _ in "ab")
        Image.fromarray(first).save(tmp_path / name / "001.png")
        Image.fromarray(first if name == "glass" else second).save(tmp_path / name / f"001{suffix}")
    assert counted(ash.componentry(tmp_path, SETTINGS)) == {"glass": 1, "rock": 2}

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from volclass.ash.componentry import as_text, labelled_componentry, sample_shares
from volclass.ash.settings import ComponentrySettings
from volclass.ash.shares import confusion_draws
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


def glass(labels, draws, truths=None):
    truths = np.full(len(labels), "") if truths is None else truths
    shares, evidence = sample_shares(np.array(labels), truths, CLASSES, draws)
    return shares.loc["glass"], evidence["glass"]


@given(st.integers(2, 150), st.integers(60, 300))
def test_labelled_intervals_are_close_to_wilsons(count, others):
    row = labelled_componentry(labelled(count, others), SETTINGS).samples[0].shares.loc["glass"]
    expected = binomtest(count, count + others).proportion_ci(method="wilson")
    assert row["share"] == pytest.approx(count / (count + others))
    assert (row["low"], row["high"]) == pytest.approx(expected, abs=0.015)


def test_none_seen_gives_the_rule_of_three():
    found = labelled_componentry(labelled(0, 100), SETTINGS)
    row = found.table().set_index("class").loc["glass"]
    assert row["detection_limit"] == pytest.approx(1 - 0.05 ** (1 / 100), abs=0.001)
    assert (row["share"], row["low"], row["detected"]) == (0, 0, False)
    assert "glass share is not distinguishable from zero" in as_text(found)


def test_grains_needed_follow_the_binomial_formula():
    evidence = labelled_componentry(labelled(30, 70), SETTINGS).samples[0].evidence["glass"]
    assert 100 + evidence.more_checked(0.05) == pytest.approx(1.96**2 * 0.21 / 0.05**2, rel=0.06)


def test_a_grain_counts_once_however_many_views_it_has():
    pictures = labelled(3, 3, grain=["a", "a", "a", "a", "", ""], sample=list("111222"))
    assert [sample.grains for sample in labelled_componentry(pictures, SETTINGS).samples] == [1, 3]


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
    row, _ = glass(["glass"] * 410 + ["rock"] * 590, confusion())
    assert row["counted"] == 0.41
    assert row["share"] == pytest.approx((0.41 - 0.15) / (0.8 - 0.15), abs=0.02)
    assert row["detected"]


def test_false_alarms_alone_are_not_magma():
    row, evidence = glass(["glass"] * 150 + ["rock"] * 850, confusion())
    assert (row["low"], row["detected"]) == (0, False)
    assert np.isnan(evidence.more_classified(0.02))
    assert 0.05 < evidence.detection_limit() < 0.6


def test_intervals_widen_with_fewer_known_samples_and_narrow_with_checks():
    rng, truths = np.random.default_rng(1), np.tile(["glass", "rock", "rock"], 200)
    labels, checks = predicted(rng, truths), np.where(np.arange(600) < 50, truths, "")
    rows = [
        glass(labels, confusion(1)),
        glass(labels, confusion()),
        glass(labels, confusion(), checks),
    ]
    one, many, checked = (row["high"] - row["low"] for row, _ in rows)
    assert one > many > checked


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

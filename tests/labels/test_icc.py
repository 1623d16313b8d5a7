import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from statsmodels.formula.api import mixedlm

from tests.labels.support import any_scores, noisy_scores, study
from volclass.api import labels
from volclass.labels.agreement import agreement_table, classical_table, pooled_agreement
from volclass.labels.icc import f_interval, icc, resampled_iccs

# Six targets by four judges: Table 2 of Shrout and Fleiss (1979), "Intraclass correlations: uses
# in assessing rater reliability", Psychological Bulletin 86(2), 420-428.
SHROUT_FLEISS = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
)
PAST_THE_POLE = np.array([[1, 5, 3], [5, 1, 3], [3, 3, 4], [2, 4, 2]])


def agreement(scores, draws=0, seed=0):
    return agreement_table(study([scores]), draws, seed).iloc[0]


def with_limits(row, kind):
    return row[[f"icc_{kind}", f"icc_{kind}_low", f"icc_{kind}_high"]].to_numpy(float)


def test_shrout_and_fleiss_s_table():
    """The estimates are in their Table 4. The intervals are those that Stata's manual prints."""
    table = study([SHROUT_FLEISS]).table
    (row,) = labels.agreement(table, scale=(1, 10)).to_dict("records")
    assert (round(row["icc_single"], 2), round(row["icc_average"], 2)) == (0.29, 0.62)
    single, average = (with_limits(pd.Series(row), kind) for kind in ("single", "average"))
    assert single == pytest.approx([0.2897638, 0.0187865, 0.7610844], abs=1e-7)
    assert average == pytest.approx([0.6200505, 0.0711368, 0.927232], abs=1e-7)


def test_all_six_of_shrout_and_fleiss_s_forms():
    """ICC(1,1), (2,1), (3,1), (1,4), (2,4) and (3,4), from the same Table 4."""
    found = classical_table(study([SHROUT_FLEISS]))["icc"]
    assert list(found.round(2)) == [0.17, 0.29, 0.71, 0.44, 0.62, 0.91]


def test_the_published_tables(real_data):
    """Shrout and Fleiss (1979), irr's `anxiety`, and Agree's `breast`, which has 71 gaps."""
    folder = real_data / "ratings/published"
    answers = pd.read_csv(folder / "answers.csv").query("type in ['ICC2', 'ICC2k']")
    assert len(answers) == 7
    for answer in answers.itertuples():
        table = pd.read_csv(folder / answer.file, index_col=0)
        if answer.raters != "all":
            table = table.loc[:, slice(*answer.raters.split("-"))]
        ours = with_limits(agreement(table), "single" if answer.type == "ICC2" else "average")
        printed = np.array([answer.icc, answer.lower, answer.upper])
        known = ~np.isnan(printed)
        assert ours[known] == pytest.approx(printed[known], abs=answer.tolerance)


@pytest.mark.parametrize(("events", "raters"), [(10, 12), (30, 2), (5, 3)])
def test_complete_tables_match_pingouin(events, raters):
    scores = noisy_scores(1, events, raters, classes=1)
    theirs = pingouin.intraclass_corr(study(scores).table, "event", "rater", "VT").set_index("Type")
    for kind, name in ("single", "ICC(A,1)"), ("average", "ICC(A,k)"):
        estimate, *limits = with_limits(agreement(scores[0]), kind)
        assert estimate == pytest.approx(theirs.loc[name, "ICC"], abs=1e-12)
        assert limits == pytest.approx(np.maximum(theirs.loc[name, "CI95"], -1), abs=0.0051)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", [0, 1])
def test_missing_ratings_match_statsmodels_reml(seed):
    scores = noisy_scores(seed, classes=1, missing=0.25)
    fit = mixedlm(
        "VT ~ 1",
        study(scores).scored,
        groups="batch",
        re_formula="0",
        vc_formula={"event": "0 + C(event)", "rater": "0 + C(rater)"},
    ).fit(method="bfgs", gtol=1e-8)
    expected = fit.vcomp[0] / (fit.vcomp.sum() + fit.scale)
    assert icc(scores[0]).single == pytest.approx(expected, abs=1e-5)


def test_k_is_the_number_of_ratings_that_events_really_have():
    scores = np.arange(4.0)[:, None] + noisy_scores(0, events=4, raters=3)[0]
    scores[1:, 2] = np.nan
    row, k = agreement(scores), 4 / (1 / 3 + 3 / 2)
    assert (row["events"], row["raters"]) == (4, 3)
    assert row["icc_average"] == pytest.approx(k / (k - 1 + 1 / row["icc_single"]))


@pytest.mark.parametrize(
    "scores",
    [np.full((10, 3), 0.3), [[0.1], [0.7]], [[0.1, 0.7, 0.2]], [[1, np.nan], [np.nan, 0]]],
    ids=["constant", "one rater", "one event", "no overlap"],
)
def test_undefined_tables(scores):
    assert agreement(scores, draws=100).filter(regex="icc|bootstrap").isna().all()
    assert classical_table(study([scores])).empty


@pytest.mark.parametrize("gap", [0.3, np.nan])
def test_perfect_agreement(gap):
    row = agreement([[0.1, 0.1, 0.1], [0.3, 0.3, gap], [-0.7, -0.7, -0.7]])
    assert list(row.filter(like="icc")) == [1] * 6


def test_raters_who_differ_only_from_each_other_do_not_agree():
    assert icc(np.tile([0.1, 0.3, 0.9], (5, 1))) == (0, 0)


def test_disagreement_is_never_reported_as_agreement():
    assert icc(PAST_THE_POLE) == pytest.approx((-0.673, -1), abs=1e-3)
    classical = classical_table(study([PAST_THE_POLE])).set_index("icc_type")["icc"]
    assert classical["ICC(A,1)"] == pytest.approx(-0.673, abs=1e-3)
    assert np.isnan(classical["ICC(A,k)"])


def test_an_unfinished_rater_costs_the_classical_table_no_events():
    scores = noisy_scores(0, classes=1)
    scores[0, 2:, 0] = np.nan
    assert list(classical_table(study(scores)).loc[0, ["events", "raters"]]) == [10, 11]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=80)
@given(any_scores(classes=1))
def test_limits_are_ordered_and_within_range(scores):
    for _, row in agreement_table(study(scores), 20).iterrows():
        for kind in "single", "average":
            estimate, low, high = values = with_limits(row, kind)
            assert np.isnan(values).all() or -1 <= low <= estimate <= high <= 1


@given(any_scores(classes=1))
def test_the_icc_ignores_units_and_order(scores):
    moved = 50 + 50 * scores[0, ::-1, ::-1]
    assert icc(moved) == pytest.approx(icc(scores[0]), abs=1e-4, nan_ok=True)


def test_a_bootstrap_draw_is_the_icc_of_the_resampled_table():
    scores = noisy_scores(2)[0]
    counts = np.random.default_rng(0).multinomial(10, [0.1] * 10, size=5)
    expected = [icc(scores.repeat(draw, axis=0)).single for draw in counts]
    assert resampled_iccs(scores, counts * 1.0) == pytest.approx(expected)


def test_the_bootstrap_follows_its_seed():
    scores = noisy_scores(2, missing=0.2)[0]
    first, again, other = (agreement(scores, 200, seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert first["bootstrap_single_low"] != other["bootstrap_single_low"]
    assert first["bootstrap_single_low"] < first["icc_single"] < first["bootstrap_single_high"]


@pytest.mark.parametrize(("truth", "missing"), [(0.1, 0), (0.5, 0), (0.5, 0.15)])
def test_default_limits_cover_the_truth_at_the_papers_size(truth, missing):
    rng, covered = np.random.default_rng(0), []
    event, rater, residual = np.sqrt([truth, 0.25 * (1 - truth), 0.75 * (1 - truth)])
    for _ in range(500):
        scores = rng.normal(rng.normal(0, event, (10, 1)) + rng.normal(0, rater, 11), residual)
        scores[rng.random(scores.shape) < missing] = np.nan
        low, high = f_interval(scores, icc(scores).single)
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_pooling_many_small_batches_recovers_the_true_icc():
    batches = [noisy_scores(seed, raters=2, classes=1, missing=0.1) for seed in range(300)]
    truth = 0.35**2 / (0.35**2 + 0.15**2 + 0.25**2)
    assert pooled_agreement(study(*batches))["VT"] == pytest.approx(truth, abs=0.03)

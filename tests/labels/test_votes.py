"""Ratings files in which each rater chose one class."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from volclass.api import labels
from volclass.core.errors import InputError

# The four coders and twelve units of Krippendorff's "Computing Krippendorff's alpha-reliability".
CODERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
VOTES = "event,rater,label\n1,a,VT\n1,b,VT\n1,c,VT\n1,d,lf su\n2,a,lf su\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text):
        (path := tmp_path_factory.mktemp("votes") / "votes.csv").write_text(text, encoding="utf-8")
        return path

    return save


def as_votes(by_rater):
    rows = [
        f"{event},r{rater},{str(vote).strip('.')}"
        for rater, votes in enumerate(by_rater)
        for event, vote in enumerate(votes)
    ]
    return "\n".join(["event,rater,label", *rows])


def test_krippendorff_s_published_table(saved):
    table = labels.agreement(saved(as_votes(CODERS)))
    assert list(table["class"]) == list("12345")
    assert list(table["krippendorff_alpha"].round(3)) == [0.743] * 5


def test_without_gaps_alpha_is_fleiss_s_kappa_corrected_for_the_sample_s_size(saved):
    rng = np.random.default_rng(0)
    votes = np.where(
        rng.random((4, 30)) < 0.6, rng.integers(3, size=30), rng.integers(3, size=(4, 30))
    )
    table = labels.agreement(saved(as_votes(votes)))
    found = [table["krippendorff_alpha"][0], *table["krippendorff_alpha_class"]]
    tables = [votes, *((votes == name).astype(int) for name in range(3))]
    kappas = np.array([fleiss_kappa(aggregate_raters(one.T)[0]) for one in tables])
    np.testing.assert_allclose(found, kappas + (1 - kappas) / votes.size)


def test_the_limits_cover_a_known_alpha(saved):
    """Raters who copy the truth with chance c, and otherwise guess, have an α of c²."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(40):
        copied = rng.random((3, 80)) < 0.7
        votes = np.where(copied, rng.integers(3, size=80), rng.integers(3, size=(3, 80)))
        row = labels.agreement(saved(as_votes(votes))).iloc[0]
        low, high = row["krippendorff_alpha_low"], row["krippendorff_alpha_high"]
        covered += low < 0.49 < high
        assert high - low < 0.35
    assert covered >= 35


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        (VOTES, (-1, 1)),
        (VOTES, (0, 100)),
        (VOTES.replace("label", "Class").replace(",", ";"), (-1, 1)),
        (
            VOTES.replace("b,VT", "b, vt. ").replace("a,lf su", "a,LF  su")
            + "2,b,\n3,b,-\n2,c,?\n2,d,??\n",
            (-1, 1),
        ),
        (VOTES.replace("\n", ",3\n").replace("label,3", "label,confidence"), (-1, 1)),
    ],
)
def test_labels_are_the_shares_of_the_votes(saved, text, scale):
    found = labels.soft(saved(text), scale).set_index("event")[["VT", "lf su"]]
    np.testing.assert_allclose(found, [[0.75, 0.25], [0, 1]])


def test_a_class_may_be_called_none(saved, capsys):
    found = labels.soft(saved("event,rater,label\n1,a,none\n1,b,NA\n1,c,none\n"))
    assert found.iloc[0, 2:].to_dict() == pytest.approx({"NA": 1 / 3, "none": 2 / 3})
    assert "NA is read as a class" in capsys.readouterr().err


def test_a_class_has_its_commonest_spelling(saved):
    found = labels.soft(saved("event,rater,label\n1,a,lp\n1,b,LP\n2,a,LP\n2,b,VT\n2,c,vt\n"))
    assert list(found)[2:] == ["LP", "VT"]


def test_batches_have_their_own_alphas(saved):
    rows = [f"same,{e},{r},{'xy'[e]}\nopposed,{e},{r},{'xy'[e ^ r]}" for e, r in np.ndindex(2, 2)]
    table = labels.agreement(saved("\n".join(["batch,event,rater,label", *rows])))
    # Every pair differs, where chance gives 8 of 12.
    assert list(table["krippendorff_alpha"]) == pytest.approx([1, 1, -0.5, -0.5])


def test_a_label_beside_a_column_for_each_class_is_not_taken_for_votes(saved):
    with pytest.raises(InputError, match="label is 'VT'"):
        labels.soft(saved("event,rater,VT,LP,label\n1,a,1,0,VT\n"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,a,x\n1,a,y\n", "rows 2 and 3: rater a rated event 1 more than once"),
        ("1,a,x\n1,,y\n", "row 3: rater is empty"),
        ("1,a,x\n1,b,batch\n", "row 3: label is 'batch'"),
        ("1,a,x\n1,b,x\n", "needs two or more"),
        ("1,a,\n", "no scores"),
        ("".join(f"{n},a,c{n}\n" for n in range(201)), "201 classes"),
    ],
)
def test_bad_votes_are_refused_with_the_cause(saved, rows, message):
    with pytest.raises(InputError, match=message):
        labels.soft(saved(f"event,rater,label\n{rows}"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.lists(st.text("xyX1 .-", min_size=1, max_size=5), min_size=1, max_size=4))
def test_any_votes_give_labels_and_agreement_or_a_message(saved, by_rater):
    path = saved(as_votes(by_rater))
    try:
        assert not labels.agreement(path)["krippendorff_alpha"].gt(1).any()
        found = labels.soft(path).iloc[:, 2:]
    except InputError as error:
        assert "no scores" in str(error) or "two or more" in str(error)
    else:
        np.testing.assert_allclose(found.sum(axis=1), 1)


def test_mount_baker_s_analysts(real_data):
    """The α is that of the krippendorff package, version 0.9."""
    path = real_data / "ratings/baker/votes.csv"
    assert labels.agreement(path)["krippendorff_alpha"][0] == pytest.approx(-0.017812, abs=1e-6)
    votes = pd.read_csv(path).assign(label=lambda table: table["label"].str.strip())
    agreed = votes.groupby("event")["label"].agg(set)
    agreed = agreed[agreed.map(len) == 1].map(min)
    found = labels.soft(path).set_index("event").drop(columns="batch")
    assert len(found) == 160 and found.loc[agreed.index].idxmax(axis=1).eq(agreed).all()

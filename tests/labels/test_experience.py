from dataclasses import replace

import numpy as np

from tests.labels.support import noisy_scores, study
from volclass.labels.agreement import (
    agreement_by_experience,
    experience_groups,
    usefulness_scores,
)


def with_answers(ratings, **by_rater):
    rater = ratings.table["rater"].astype(int)
    answers = {name: rater.map(dict(enumerate(values))) for name, values in by_rater.items()}
    return replace(ratings, table=ratings.table.assign(**answers))


def test_levels_are_ordered_and_bare_years_are_grouped():
    years = ["25", "10-20 years", "Student", "0,5", None, "7", "12"]
    groups = experience_groups(
        with_answers(study(noisy_scores(0, raters=7)), years_experience=years)
    )
    assert [(level, group.table["rater"].nunique()) for level, group in groups.items()] == [
        *(("Student", 1), ("Under 1 year", 1), ("5-10 years", 1)),
        *(("10-20 years", 2), ("20 years or more", 1)),
    ]


def test_agreement_is_measured_within_each_level():
    scores = noisy_scores(0, raters=5)
    scores[..., 1] = scores[..., 0]
    ratings = with_answers(study(scores), years_experience=["30", "30", "2", "2", "Student"])
    student, junior, senior = agreement_by_experience(ratings)["VT"]
    assert np.isnan(student) and junior < senior == 1


def test_a_rater_of_two_batches_scores_the_plots_once():
    ratings = study(noisy_scores(0, raters=3), noisy_scores(1, raters=1))
    scores = usefulness_scores(with_answers(ratings, usefulness_trace=[10, 4, np.nan]))
    assert scores.to_dict("list") == {"trace": [10, 4]}

import numpy as np
import pandas as pd

from volclass.learn.held_out import HeldOut
from volclass.report.model_plots import suspect_labels


def test_a_label_that_raters_have_corrected_is_no_longer_suspect():
    names = ["right", "corrected", "wrong"]
    rows = pd.DataFrame({"item": names, "duplicate_group": names, "split": "cv"})
    held_out = HeldOut(
        rows=rows,
        classes=["a", "b"],
        truth=np.eye(2)[[0, 1, 1]],
        probabilities=np.tile([0.9, 0.1], (3, 1)),
    )
    targets = pd.DataFrame(np.eye(2)[[0, 0, 1]], names, ["a", "b"])
    assert suspect_labels([held_out], targets)["item"].tolist() == ["wrong"]

import numpy as np
import pandas as pd
from volclass.pipeline.modelling.figures import write_suspect_labels

from volclass.core.output import write_table
from volclass.learn.examples import Examples
from volclass.models.card import PREDICTIONS_FILE


def test_a_label_that_raters_have_corrected_is_no_longer_suspect(tmp_path):
    names = ["right", "corrected", "wrong"]
    items = pd.DataFrame({"item": names, "grain": names})
    truth, targets = (
        pd.DataFrame(np.eye(2)[r], columns=["a", "b"]) for r in ([0, 1, 1], [0, 0, 1])
    )
    rows = items.join(truth.add_prefix("t:")).assign(split="cv", **{"p:a": 0.9, "p:b": 0.1})
    write_table(rows, tmp_path / PREDICTIONS_FILE)
    write_suspect_labels([tmp_path], Examples(items, targets, truth), tmp_path / "suspects.csv")
    assert pd.read_csv(tmp_path / "suspects.csv")["item"].tolist() == ["wrong"]

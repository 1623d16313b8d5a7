import numpy as np

from volclass.models.card import ModelFolder


def test_the_training_curve_of_xgboost_falls_from_below_chance(small_demo):
    model = ModelFolder(small_demo / "models/demo-volcano/xgboost")
    curves = model.curves.set_index("step")
    assert list(curves.index) == [*range(1, 11)] and curves["validation_log_loss"].gt(0).all()
    assert curves["train_log_loss"].is_monotonic_decreasing
    assert curves["train_log_loss"][1] < np.log(len(model.card.classes))

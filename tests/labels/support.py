import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from volclass.labels.ratings import Ratings

CLASSES = ["VT", "LP", "OT", "HYB"]


def study(*batches):
    """Ratings from one array per batch, by class, event and rater."""
    tables = []
    for number, scores in enumerate(map(np.asarray, batches), start=1):
        event, rater = np.indices(scores.shape[1:]).reshape(2, -1)
        keys = {"batch": f"b{number}", "event": event.astype(str), "rater": rater.astype(str)}
        columns = {name: grid.ravel() for name, grid in zip(CLASSES, scores * 1.0, strict=False)}
        tables.append(pd.DataFrame({**keys, "selection": "audit", **columns}))
    return Ratings(pd.concat(tables, ignore_index=True), list(columns))


def noisy_scores(seed, events=10, raters=12, classes=3, missing=0.0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 0.35, (classes, events, 1)) + rng.normal(0, 0.15, (classes, 1, raters))
    scores = (truth + rng.normal(0, 0.25, truth.shape)).clip(-1, 1)
    return np.where(rng.random(scores.shape) < missing, np.nan, scores)


def any_scores(classes=3, values=(-1, -1, -0.3, 0, 0.3, 1, np.nan)):
    """Small and coarse, so that ties, gaps and constant tables are common."""
    shapes = st.tuples(st.just(classes), st.integers(1, 6), st.integers(1, 4))
    return arrays(float, shapes, elements=st.sampled_from(values), fill=st.nothing())

import numpy as np
import pandas as pd
import pytest
from volclass.pipeline.modelling.seen import KNOWN_SAMPLES, identities, scored_on_new

from volclass.learn.examples import Examples

ITEMS = pd.DataFrame(
    {
        "item": [f"{number}.png" for number in range(6)],
        "content": list("uvwxyz"),
        "grain": list("123456"),
        "sample": list("aabbcc"),
        "role": ["train"] * 2 + ["validation"] * 2 + ["test"] * 2,
    }
)


@pytest.mark.parametrize(
    ("seen", "left_out", "caveats"),
    [
        ({"content": "w"}, [2], ()),
        ({"sample": "b", "item": "2.png"}, [2], (KNOWN_SAMPLES,)),
        ({"sample": "c", "grain": "6"}, [5], (KNOWN_SAMPLES,)),
        ({"sample": "other", "grain": "6", "item": "2.png"}, [], ()),
        ({"sample": "a"}, [], ()),
    ],
)
def test_a_grain_is_known_by_its_picture_or_by_a_name_within_its_sample(seen, left_out, caveats):
    truth = pd.DataFrame(np.eye(2)[[0, 1] * 3])
    examples, found = scored_on_new(
        Examples(ITEMS, truth, truth), identities(ITEMS), identities(pd.DataFrame([seen]))
    )
    assert np.flatnonzero(~examples.truth.any(axis=1)).tolist() == left_out
    assert found == caveats and examples.targets.equals(truth)

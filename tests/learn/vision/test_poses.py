from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from volclass.learn.settings import Augmentation
from volclass.learn.vision import poses
from volclass.learn.vision.fine_tuning import augment
from volclass.learn.vision.linear_probe import allowed_orientations, orientation_effects

SWITCHES = st.builds(Augmentation, quarter_turns=st.booleans(), flips=st.booleans())


@pytest.mark.parametrize("flips", [False, True])
@pytest.mark.parametrize("quarter_turns", [False, True])
def test_the_poses_are_those_that_augmentation_gives(flips, quarter_turns):
    limits = Augmentation(flips=flips, quarter_turns=quarter_turns, exposure=0, colour_cast=0)
    picture = torch.arange(4.0).view(1, 1, 2, 2).expand(1, 4, 2, 2) / 4
    torch.manual_seed(0)
    drawn = augment(picture.expand(200, -1, -1, -1), limits).flatten(1).unique(dim=0)
    posed = torch.cat([pose.of(picture) for pose in allowed_orientations(limits)]).flatten(1)
    assert sorted(posed.tolist()) == sorted(drawn.tolist())
    assert torch.equal(posed[0], picture.flatten())


@given(st.integers(0, 1000), SWITCHES)
def test_effects_add_up_to_the_mean_squared_change_between_two_poses(seed, limits):
    rng = np.random.default_rng(seed)
    seen = {pose: rng.normal(size=(6, 3)) for pose in allowed_orientations(limits)}
    upright, weights = seen[poses.UPRIGHT], rng.uniform(0.1, 1, 6)
    effects = orientation_effects(
        upright, weights, lambda rows, pose: seen[pose][rows], limits, seed
    )
    changes = [one - other for one, other in permutations(seen.values(), 2)]
    expected = sum(change.T * weights @ change / len(changes) for change in changes)
    assert np.allclose(effects.T @ effects, expected)


def test_some_pictures_stand_for_a_large_set(monkeypatch):
    monkeypatch.setattr(poses, "MOST_POSED", 10)
    upright, asked = np.random.default_rng(0).normal(size=(70, 1)), []

    def embed(rows, pose):
        asked.append(len(rows))
        return upright[rows] + pose.flipped

    effects = orientation_effects(upright, np.ones(70), embed, Augmentation(), seed=0)
    assert asked == [10] * 7
    # Four of a pose's seven partners are its mirror images, and lie 1 away.
    assert np.square(effects).sum() == pytest.approx(70 * 4 / 7)

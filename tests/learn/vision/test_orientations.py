from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from volclass.learn.settings import Augmentation
from volclass.learn.vision import orientations
from volclass.learn.vision.fine_tuning import augment
from volclass.learn.vision.images import Images, Orientation, pack_image
from volclass.learn.vision.orientations import (
    allowed_orientations,
    orientation_effects,
    other_views,
)


@pytest.mark.parametrize("flips", [False, True])
@pytest.mark.parametrize("quarter_turns", [False, True])
def test_the_orientations_are_those_that_augmentation_gives(flips, quarter_turns):
    limits = Augmentation(flips=flips, quarter_turns=quarter_turns, exposure=0, colour_cast=0)
    picture = np.arange(4).reshape(2, 2) / 4
    torch.manual_seed(0)
    drawn = augment(torch.tensor(picture).expand(200, 4, 2, 2), limits)[:, 3].unique(dim=0)
    views = [orientation.of(picture).tolist() for orientation in allowed_orientations(limits)]
    assert sorted(views) == sorted(drawn.tolist()) and views[0] == picture.tolist()


@given(st.integers(0, 1000), st.integers(1, 4))
def test_effects_add_up_to_the_mean_squared_change_between_two_orientations(seed, count):
    rng = np.random.default_rng(seed)
    seen, weights = rng.normal(size=(count, 6, 3)), rng.uniform(0.1, 1, 6)
    effects = orientation_effects(seen[0], [list(row) for row in seen[1:].swapaxes(0, 1)], weights)
    changes = [one - other for one, other in permutations(seen, 2)]
    expected = sum(change.T * weights @ change / len(changes) for change in changes)
    assert np.allclose(effects.T @ effects, expected)


def test_a_picture_is_unpacked_in_its_orientation():
    image = np.arange(16, dtype=np.uint8).reshape(2, 2, 4)
    images = Images([pack_image(image)] * 2, [Orientation(), Orientation(True, 3)])
    assert np.array_equal(images.take([1, 0])[:1][0], image.swapaxes(0, 1))


def test_some_pictures_stand_for_a_large_set_and_a_new_one_displaces_one_at_most(monkeypatch):
    monkeypatch.setattr(orientations, "_MOST_PICTURES", 10)
    images = Images([pack_image(np.full((2, 2, 4), at, np.uint8)) for at in range(71)])

    def views_of(some):
        asked = set()

        def embed(part):
            asked.update(part.hashes())
            return np.ones((len(part), 1))

        return other_views(some, embed, Augmentation()), asked

    (views, asked), (_, later) = views_of(images[:70]), views_of(images)
    assert len(asked) == 30 and len(later - asked) <= 3
    # Of the twelve ordered pairs of four views, six have the upright one, which lies 1 away.
    effects = orientation_effects(np.zeros((70, 1)), views, np.ones(70))
    assert np.square(effects).sum() == pytest.approx(70 / 2)

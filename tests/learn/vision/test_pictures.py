"""What happens to a picture on its way to the backbone."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from volclass.learn.settings import UNNORMALISED, Augmentation, ColourNormalisation
from volclass.learn.vision.fine_tuning import augment
from volclass.learn.vision.images import Images, pack_image, read_ahead
from volclass.learn.vision.network import normalise_colour

STILL = dict.fromkeys(Augmentation.model_fields, 0)


def pictures(seed=0):
    """Premultiplied colour, and an alpha with soft and empty parts."""
    generator = torch.Generator().manual_seed(seed)
    alpha = (2 * torch.rand(12, 1, 16, 16, generator=generator) - 0.5).clamp(0, 1)
    return torch.rand(12, 3, 16, 16, generator=generator) * alpha, alpha


def test_the_default_normalisation_of_a_known_colour():
    # The mean is 0.25, so the gains are (1/2, 2, 2) ** 0.75.
    lifted = np.sqrt([0.5 * 0.5**0.75, 0.125 * 2**0.75, 0.125 * 2**0.75])
    alpha = torch.tensor([1, 0.5, 0]).view(1, 1, 1, 3)
    found = normalise_colour(
        torch.tensor([0.5, 0.125, 0.125]).view(1, 3, 1, 1) * alpha, alpha, ColourNormalisation()
    )
    expected = np.outer(2 * lifted - lifted.mean(), [1, 0.5, 0])
    assert found[0, :, 0].numpy() == pytest.approx(expected, abs=2e-3)


@given(st.integers(0, 1000), st.floats(0.7, 1.3))
def test_a_full_grey_world_leaves_a_cast_no_trace_but_brightness(seed, red):
    (colour, alpha), colour_normalisation = pictures(seed), ColourNormalisation(grey_world=1)
    cast = colour * torch.tensor([red, 1, 1]).view(3, 1, 1)
    plain, tinted = (
        normalise_colour(c, alpha, colour_normalisation).flatten(1) for c in (colour, cast)
    )
    assert torch.allclose(*(x / x.norm(dim=1, keepdim=True) for x in (plain, tinted)), atol=2e-4)


def test_normalisation_can_be_off_and_bears_a_black_silhouette():
    colour, alpha = pictures()
    assert torch.allclose(
        normalise_colour(colour, alpha, ColourNormalisation(**UNNORMALISED)), colour, atol=1e-6
    )
    assert not normalise_colour(0 * colour, alpha, ColourNormalisation()).any()


def test_augmentation_that_is_off_changes_nothing():
    batch = torch.cat(pictures(), dim=1)
    assert torch.equal(augment(batch, Augmentation(**STILL)), batch)


@pytest.mark.parametrize("kind", Augmentation.model_fields)
def test_each_augmentation_works_alone_and_keeps_colour_within_the_grain(kind):
    torch.manual_seed(0)
    batch = torch.cat(pictures(), dim=1)
    changed = augment(batch, Augmentation(**STILL | {kind: 45 if kind == "turn_deg" else 1}))
    assert not torch.allclose(changed, batch, atol=0.05)
    assert (changed[:, :3] <= changed[:, 3:]).all() and (changed >= 0).all()


def test_by_default_all_eight_orientations_come_up_with_no_resampling():
    torch.manual_seed(0)
    mask = np.arange(9).reshape(3, 3) / 8
    batch = torch.tensor(mask).expand(200, 4, 3, 3)
    found = {tuple(alpha.flatten().tolist()) for alpha in augment(batch, Augmentation())[:, 3]}
    assert found == {tuple(np.rot90(side, k).flat) for side in (mask, mask.T) for k in range(4)}


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=4), max_size=30))
def test_reading_ahead_keeps_the_order(batches):
    images = Images([pack_image(np.full((2, 2, 4), at, np.uint8)) for at in range(10)])
    assert [batch[:, 0, 0, 0].tolist() for batch in read_ahead(images, batches)] == batches

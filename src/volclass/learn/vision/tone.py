"""Evening out what the lamp and the camera did to a picture."""

import torch

from volclass.learn.settings import ColourNormalisation


def normalise_colour(
    colour: torch.Tensor, alpha: torch.Tensor, colour_normalisation: ColourNormalisation
) -> torch.Tensor:
    """A batch's premultiplied colour, with less of its overall cast and more of its detail.

    Most grains are dark, and a gamma below 1 brings out their texture. A cast is uniform, so
    taking part of it away and then raising the saturation favours a grain's own stains.
    """
    area = alpha.sum(dim=(2, 3), keepdim=True).clamp(min=1)
    # The offset keeps the gain finite for an empty channel.
    means = colour.sum(dim=(2, 3), keepdim=True) / area + 1e-3
    gains = (means.mean(dim=1, keepdim=True) / means) ** colour_normalisation.grey_world
    lifted = (colour * gains) ** colour_normalisation.gamma * alpha ** (
        1 - colour_normalisation.gamma
    )
    return lifted.mean(dim=1, keepdim=True).lerp(lifted, colour_normalisation.saturation)

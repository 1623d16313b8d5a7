"""How a picture's embedding changes when it is flipped or rotated, which a label should not."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from volclass.learn.settings import Augmentation
from volclass.learn.vision.images import Images, Orientation

# Enough to show how orientations differ, however many pictures there are to train on.
_MOST_PICTURES = 500
_MOST_VIEWS = 3


def allowed_orientations(augmentation: Augmentation) -> list[Orientation]:
    """Those that augmentation can give, upright first. Two flips make a half turn."""
    step = 1 if augmentation.quarter_turns else 2 if augmentation.flips else 4
    sides = (False, True) if augmentation.flips else (False,)
    return [Orientation(flipped, turns) for flipped in sides for turns in range(0, 4, step)]


def other_views(
    images: Images, embed: Callable[[Images], np.ndarray], augmentation: Augmentation
) -> np.ndarray:
    """For each picture, a list of its embeddings in other orientations. Many may be empty.

    A picture's content picks it and its orientations, so a growing set reuses nearly all of them.
    """
    _, *others = allowed_orientations(augmentation)
    hashes, views = images.hashes(), np.fromiter(([] for _ in range(len(images))), object)
    rows, turns = [], []
    for row in np.argsort(hashes, kind="stable")[:_MOST_PICTURES]:
        rng = np.random.default_rng(int(hashes[row], 16))
        for number in rng.permutation(len(others))[:_MOST_VIEWS]:
            rows.append(row)
            turns.append(others[number])
    if rows:
        vectors = embed(replace(images.take(rows), orientations=turns))
        for row, vector in zip(rows, vectors, strict=True):
            views[row].append(vector)
    return views


def orientation_effects(
    upright: np.ndarray, views: Sequence[list[np.ndarray]] | np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Rows whose squares add up, along any direction, to the squared change between two views.

    That is averaged over pairs of them, and summed over pictures by their `weights`. The pictures
    that have other `views` stand for all.
    """
    from scipy.linalg import helmert

    if not (rows := [row for row, seen in enumerate(views) if seen]):
        return upright[:0]
    seen = np.stack([[upright[row], *views[row]] for row in rows], axis=1)
    seen *= np.sqrt(weights[rows, None])
    contrasts = helmert(len(seen)) * (2 / (len(seen) - 1) * len(upright) / len(rows)) ** 0.5
    return np.concatenate(np.tensordot(contrasts.astype(seen.dtype), seen, axes=1))

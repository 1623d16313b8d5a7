"""Summaries of rows that are taken as distributions: of energy in time, or in frequency."""

import numpy as np

Features = dict[str, np.ndarray]

SHAPE_NAMES = ("spread", "skewness", "kurtosis", "entropy")
FLOOR = 1e-3
"""The share of a peak amplitude below which differences are those of rounding."""
_TINY = 1e-30


def shares(weights: np.ndarray) -> np.ndarray:
    weights = weights + _TINY
    return weights / weights.sum(axis=-1, keepdims=True)


def shape(domain: str, weights: np.ndarray, axis: np.ndarray) -> Features:
    """The moments and entropy of each row along `axis`, with the wide-ranging ones compressed."""
    share = shares(weights)
    offsets = axis - (share @ axis)[:, None]
    second = share * offsets * offsets
    variance = second.sum(axis=1) + _TINY
    values = (
        np.sqrt(variance),
        np.arcsinh((second * offsets).sum(axis=1) / variance**1.5),
        np.log10((second * offsets * offsets).sum(axis=1) / variance**2 + 1),
        -(share * np.log(share)).sum(axis=1) / np.log(len(axis)),
    )
    return {f"{domain}_{name}": value for name, value in zip(SHAPE_NAMES, values, strict=True)}


def quantiles(weights: np.ndarray, axis: np.ndarray, levels: tuple[float, ...]) -> list[np.ndarray]:
    """Where along `axis` each row has gathered each of `levels` of its weight."""
    gathered = np.cumsum(shares(weights), axis=1)
    return [axis[(gathered >= level).argmax(axis=1)] for level in levels]


def smoothed(values: np.ndarray, count: int) -> np.ndarray:
    """The centred running mean along the last axis, with zeros beyond the ends.

    >>> smoothed(np.array([0.0, 3, 0, 0]), 3).tolist()
    [1.0, 1.0, 1.0, 0.0]
    """
    count = max(1, count)
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + count))
    sums[..., count // 2 + 1 :][..., : values.shape[-1]] = values
    np.cumsum(sums, axis=-1, out=sums)
    return (sums[..., count:] - sums[..., :-count]).clip(0) / count


def quiet_level(envelopes: np.ndarray) -> np.ndarray:
    """The level that the quietest fifth of each smooth row stays under."""
    coarse = envelopes[..., :: max(1, envelopes.shape[-1] // 200)]
    return np.sort(coarse, axis=-1)[..., coarse.shape[-1] // 5]

"""The mean, standard deviation and mode of six colour channels over a grain's pixels."""

import math

import numpy as np
from numba import njit

_CHANNELS = ("red", "green", "blue", "hue", "saturation", "value")
COLOUR_NAMES = tuple(f"{name}_{of}" for name in _CHANNELS for of in ("mean", "std", "mode"))

_BINS = np.arange(360)
_UNIT_VECTORS = np.exp(1j * np.radians(_BINS))


def colour_features(rgba: np.ndarray, mask: np.ndarray) -> list[float]:
    """The values of `COLOUR_NAMES`: hue in degrees from -180 to 180, the others from 0 to 255."""
    counts = _histograms(rgba.reshape(-1, 4), mask.reshape(-1))
    return [
        value
        for name, shares in zip(_CHANNELS, counts / counts[0].sum(), strict=True)
        for value in (_circular if name == "hue" else _linear)(shares)
    ]


def _linear(shares: np.ndarray) -> tuple[float, float, float]:
    mean = shares @ _BINS
    return mean, math.sqrt(shares @ (_BINS - mean) ** 2), float(shares.argmax())


def _circular(shares: np.ndarray) -> tuple[float, float, float]:
    resultant = shares @ _UNIT_VECTORS
    length = min(max(abs(resultant), 1e-9), 1)
    return (
        math.degrees(np.angle(resultant)),
        math.degrees(math.sqrt(abs(2 * math.log(length)))),
        float((shares.argmax() + 180) % 360 - 180),
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _histograms(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Hue in whole degrees from 0, which a grey pixel has, and the others in whole levels."""
    counts = np.zeros((6, 360), np.int64)
    for pixel in range(len(mask)):
        if not mask[pixel]:
            continue
        red, green = np.int64(pixels[pixel, 0]), np.int64(pixels[pixel, 1])
        blue = np.int64(pixels[pixel, 2])
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        sixths = red - green + 4 * chroma
        sixths = blue - red + 2 * chroma if value == green else sixths
        sixths = green - blue + 6 * chroma if value == red else sixths
        hue = np.uint64(60 * sixths / np.maximum(chroma, 1) + 0.5) % np.uint64(360)
        counts[0, np.uint64(red)] += 1
        counts[1, np.uint64(green)] += 1
        counts[2, np.uint64(blue)] += 1
        counts[3, hue] += 1
        counts[4, np.uint64(255 * chroma / np.maximum(value, 1) + 0.5)] += 1
        counts[5, np.uint64(value)] += 1
    return counts

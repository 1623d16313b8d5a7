"""Distances on a spherical Earth, to which the date line is no obstacle."""

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def distance_km(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> np.ndarray:
    """The great-circle distance, by the haversine formula.

    >>> float(distance_km(0, 179.5, 0, -179.5).round(1))
    111.2
    """
    north, east, to_north, to_east = (
        np.radians(np.asarray(angle, float))
        for angle in (latitude, longitude, to_latitude, to_longitude)
    )
    haversine = (
        np.sin((to_north - north) / 2) ** 2
        + np.cos(north) * np.cos(to_north) * np.sin((to_east - east) / 2) ** 2
    )
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def offsets_km(
    latitude: ArrayLike, longitude: ArrayLike, centre: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """How far east and north of `centre` nearby places lie."""
    degrees_east = (np.asarray(longitude, float) - centre[1] + 180) % 360 - 180
    degrees_north = np.asarray(latitude, float) - centre[0]
    east_km = degrees_east * KM_PER_DEGREE * np.cos(np.radians(centre[0]))
    return east_km, degrees_north * KM_PER_DEGREE

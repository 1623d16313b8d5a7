"""Station metadata written by ObsPy, and what its sensors would record."""

import numpy as np
from obspy.core.inventory import (
    Channel,
    InstrumentSensitivity,
    Inventory,
    Network,
    PolesZerosResponseStage,
    Response,
    Station,
)


def response(units="M/S", corner_hz=None, zeros=2, hertz=False):
    """Flat in `units`, or a geophone with a damping of 0.7."""
    sensitivity = InstrumentSensitivity(1, 10, units, "COUNTS")
    if corner_hz is None:
        return Response(instrument_sensitivity=sensitivity)
    pole = corner_hz * (1 if hertz else 2 * np.pi) * (-0.7 + 0.714j)
    kind = "LAPLACE (HERTZ)" if hertz else "LAPLACE (RADIANS/SECOND)"
    roots = [0j] * zeros, [pole, pole.conjugate()]
    stage = PolesZerosResponseStage(1, 1, 10, units, "COUNTS", kind, 10, *roots)
    return Response(instrument_sensitivity=sensitivity, response_stages=[stage])


def write_stations(path, *epochs):
    """Each epoch is a channel's id and the arguments of ObsPy's `Channel`."""
    networks = []
    for channel, details in epochs:
        network, station, location, code = channel.split(".")
        own = Channel(code, location, 0.01, 0, 0, 0, **details)
        networks.append(Network(network, [Station(station, 0.01, 0, 0, [own])]))
    Inventory(networks).write(path, "STATIONXML")
    return path


def through(velocity, sensor):
    """What the sensor records of a trace of ground velocity, by evalresp."""
    count, recorded = 2 * velocity.stats.npts, velocity.copy()
    gains, _ = sensor.get_evalresp_response(velocity.stats.delta, count, output="VEL")
    spectrum = np.fft.rfft(velocity.data - velocity.data.mean(), count)
    recorded.data = np.fft.irfft(spectrum * gains, count)[: count // 2].astype(np.float32)
    return recorded


def as_motion(velocity, derivatives):
    """Displacement for -1 and acceleration for 1."""
    changed = velocity.copy()
    s = 2j * np.pi * np.fft.rfftfreq(velocity.stats.npts, velocity.stats.delta).clip(0.05)
    motion = np.fft.irfft(np.fft.rfft(velocity.data - velocity.data.mean()) * s**derivatives)
    changed.data = motion.astype(np.float32)
    return changed

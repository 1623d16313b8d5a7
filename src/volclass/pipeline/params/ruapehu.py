"""The study area of Mitchinson et al. (2025), for `volclass init --example ruapehu`."""

from typing import Any

from volclass.seismic.settings import WindowSettings


def ruapehu_params() -> dict[str, Any]:
    """The sections of `params.yaml` that fetch the paper's study area from GeoNet."""
    service, folder = {"service": "https://service.geonet.org.nz"}, "data/sets/ruapehu/fdsn"
    return {
        "catalogues": {
            "ruapehu": {
                "catalogue": f"{folder}/events.csv",
                "stations": f"{folder}/stations.csv",
                "waveforms": f"{folder}/waveforms.csv",
                "subset": {"centre": [-39.28, 175.56], "radius_km": 9.5, "max_depth_km": 20},
                "nearest": {"max_distance_km": 10, "count": 3},
                "window": WindowSettings().model_dump(mode="json"),
            }
        },
        "downloads": {
            "events": {"ruapehu": {**service, "start": "2007-01-01", "end": "2024-01-01"}},
            "stations": {"ruapehu": {**service, "network": "NZ"}},
            "waveforms": {"ruapehu": {**service}},
        },
    }

"""Ready-made params: how much to train, and an example study."""

from typing import Any, Literal, get_args

from volclass.core.errors import InputError
from volclass.learn.settings import UNNORMALISED, VitSettings
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.params import ComparisonParams, Params
from volclass.seismic.settings import WindowSettings

Preset = Literal["quick", "default", "paper"]
_SHOWN = {"backbone", "size_px", "epochs", "batch_size", "learning_rate"}
QUICK_VIT = {"epochs": 0, "consistency": 0}
PAPER_VIT = {
    "backbone": "google/vit-base-patch16-224-in21k",
    "size_px": 224,
    "patches": 1,
    "colour_normalisation": UNNORMALISED,
    "pooling": "class_token",
    "linear_probe": False,
    "logit_norm_scaling": 0,
    "epochs": 10,
    "patch_dropout": 0,
    "balance": 1,
    "oversample": True,
    "batch_size": 16,
    "optimiser": "adamw",
    "learning_rate": 3e-5,
    "layer_decay": 1,
    "label_smoothing": 0,
    "augmentation": {
        "turn_deg": 45,
        "shift": 0.11,
        "flips": True,
        "quarter_turns": False,
        "noise": 0.155,
        "blur_px": 0.55,
        "exposure": 0,
        "colour_cast": 0,
    },
}
# The paper varies one setting at a time. Its ranges are not in its text; these lie round its best.
_PAPER_GRID = {
    "backbone": ["microsoft/resnet-50", "facebook/convnext-base-224"],
    "batch_size": [8, 32],
    "learning_rate": [1e-5, 1e-4],
    "optimiser": ["sgd", "adagrad"],
}


def apply_preset(preset: Preset, project: Project) -> None:
    if preset not in get_args(Preset):
        raise InputError(f"There is no preset {preset!r}, only {', '.join(get_args(Preset))}.")
    set_params(project.root, preset_changes(preset, project.params))


def preset_changes(preset: Preset, params: Params) -> dict[tuple[str, ...], Any]:
    if preset == "paper":
        return {
            ("vit",): PAPER_VIT | {"grid": _PAPER_GRID},
            ("comparison", "sets"): list(params.data_sets),
            ("comparison", "trials"): 50,
            ("comparison", "folds"): 10,
            ("comparison", "repeats"): 1000,
            ("label_trial", "studies"): list(params.ratings),
        }
    vit = VitSettings().model_dump(include=_SHOWN)
    return {
        ("vit",): vit | (QUICK_VIT if preset == "quick" else {}),
        ("comparison",): ComparisonParams(sets=()).model_dump(),
        ("label_trial", "studies"): [],
    }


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

"""How each family of models is trained, and how large a comparison is."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from volclass.core.settings import Settings

Share = Annotated[float, Field(gt=0, le=1)]
Strength = Annotated[float, Field(ge=0, le=1)]
GroupedBy = Literal["sample", "time", "item"]
"""What is held out as a whole."""
Optimiser = Literal["adamw", "sgd", "adagrad"]
SPLITS = {
    "validation": "the fold on which models are chosen",
    "test": "a fold that is only scored",
    "cv": "every fold in turn",
    "grain_cv": "every fold in turn, with samples mixed across folds",
}
RENAMED_IN_NETWORK = {
    "tone": "colour_normalisation",
    "damping": "logit_norm_scaling",
    "head_first": "linear_probe",
}
"""The settings that params and model cards of 0.2 name otherwise."""
UNNORMALISED = {"grey_world": 0, "gamma": 1, "saturation": 1}
Algorithm = Literal[
    "decision_tree", "nearest_neighbours", "random_forest", "gradient_boosting", "xgboost"
]


class XGBoostSettings(Settings):
    trees: PositiveInt = 200
    learning_rate: Share = 0.05
    max_depth: PositiveInt = 4
    min_child_weight: NonNegativeFloat = 1
    subsample: Share = 0.8
    colsample_bytree: Share = 0.5
    reg_alpha: NonNegativeFloat = 0
    reg_lambda: NonNegativeFloat = 1
    balance_classes: bool = True


class Augmentation(Settings):
    """The largest random change of each kind; 0 switches it off."""

    quarter_turns: bool = True
    flips: bool = True
    turn_deg: NonNegativeFloat = 0
    shift: NonNegativeFloat = 0
    zoom: NonNegativeFloat = 0
    blur_px: NonNegativeFloat = 0
    noise: NonNegativeFloat = 0
    exposure: NonNegativeFloat = 0.2
    colour_cast: NonNegativeFloat = 0.05


class ColourNormalisation(Settings):
    """How each picture's colour is adjusted before the network sees it."""

    grey_world: Strength = 0.75
    gamma: Share = 0.5
    saturation: NonNegativeFloat = 2


class Grid(Settings):
    """Other values to try, one setting at a time."""

    backbone: tuple[str, ...] = ()
    batch_size: tuple[PositiveInt, ...] = ()
    learning_rate: tuple[PositiveFloat, ...] = ()
    optimiser: tuple[Optimiser, ...] = ()


class VitSettings(Settings):
    backbone: str = "facebook/dinov2-small"
    size_px: int = Field(280, ge=32, le=1024)
    patches: Share = 0.6
    colour_normalisation: ColourNormalisation = ColourNormalisation()
    pooling: Literal["means", "depths", "class_token"] = "means"
    features: bool = False
    linear_probe: bool = True
    head_penalty: PositiveFloat = 0.2
    consistency: NonNegativeFloat = 1.5
    sample_invariance: NonNegativeFloat = 0.3
    logit_norm_scaling: float = Field(0.6, ge=0, lt=1)
    epochs: NonNegativeInt = 8
    patch_dropout: float = Field(0.5, ge=0, lt=1)
    balance: Strength = 0.5
    oversample: bool = False
    batch_size: PositiveInt = 16
    optimiser: Optimiser = "adamw"
    learning_rate: PositiveFloat = 4e-5
    layer_decay: Share = 0.8
    label_smoothing: float = Field(0.2, ge=0, lt=1)
    augmentation: Augmentation = Augmentation()
    cross_validate: bool = False
    grid: Grid = Grid()

    def candidates(self) -> list[Self]:
        """These settings, then each variation in the grid."""
        changes = [{}, *({key: value} for key, values in self.grid for value in values)]
        return list(dict.fromkeys(self.model_copy(update=c | {"grid": Grid()}) for c in changes))

    @model_validator(mode="after")
    def _check_something_learns(self) -> Self:
        if not self.epochs and not self.linear_probe:
            raise ValueError("with no epochs, linear_probe must be true")
        if self.epochs and self.features:
            raise ValueError("the features can join only a head on frozen weights, with epochs 0")
        return self


class ComparisonSettings(Settings):
    algorithms: tuple[Algorithm, ...] = Field(get_args(Algorithm), min_length=1)
    trials: PositiveInt = 12
    folds: int = Field(5, ge=2)
    repeats: int = Field(30, ge=2)

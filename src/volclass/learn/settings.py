"""How each family of models is trained, and how large a comparison is."""

from typing import Annotated, Any, Literal, Self, get_args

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
REMOVED_FROM_NETWORK = ("features", "augmentation.zoom")
"""Those that showed no gain."""
GPU_EPOCHS = 8
UNNORMALISED = {"grey_world": 0, "gamma": 1, "saturation": 1}
Algorithm = Literal[
    "decision_tree", "nearest_neighbours", "random_forest", "gradient_boosting", "xgboost"
]


class LinearSettings(Settings):
    penalty: PositiveFloat = 30
    """The L2 penalty on the standardised features' coefficients: 1 / C in scikit-learn's terms."""
    balance: Strength = 0.75
    """An item's weight is its class's size to minus this power; at 1 all classes count equally."""


class AverageMember(Settings):
    family: str
    settings: dict[str, Any]


class AverageSettings(Settings):
    members: dict[str, AverageMember] = Field(default_factory=dict)
    """The models that it was made of, by name."""


class XGBoostSettings(Settings):
    trees: PositiveInt = 200
    """Boosting rounds."""
    learning_rate: Share = 0.05
    """The factor by which each new tree is shrunk."""
    max_depth: PositiveInt = 4
    """The depth of a tree."""
    min_child_weight: NonNegativeFloat = 1
    """The least sum of Hessians in a leaf. Higher gives simpler trees."""
    subsample: Share = 0.8
    """The share of the items that each tree is fitted on."""
    colsample_bytree: Share = 0.5
    """The share of the features that each tree may use."""
    reg_alpha: NonNegativeFloat = 0
    """The L1 penalty on the leaves' values; 0 is none."""
    reg_lambda: NonNegativeFloat = 1
    """The L2 penalty on the leaves' values; 0 is none."""
    balance_classes: bool = True
    """Weight the items so that every class counts equally."""


class Augmentation(Settings):
    """The largest random change of each kind; 0 switches it off."""

    quarter_turns: bool = True
    """Rotate by a random multiple of 90°."""
    flips: bool = True
    """Mirror at random, horizontally and vertically."""
    turn_deg: NonNegativeFloat = 0
    """The largest further rotation, in degrees."""
    shift: NonNegativeFloat = 0
    """The largest shift, as a share of the image's side."""
    blur_px: NonNegativeFloat = 0
    """The largest standard deviation of a Gaussian blur, in pixels."""
    noise: NonNegativeFloat = 0
    """The largest standard deviation of added noise, where white is 1."""
    exposure: NonNegativeFloat = 0.2
    """The largest change of brightness, as a natural logarithm."""
    colour_cast: NonNegativeFloat = 0.05
    """The largest change of one colour channel, as a natural logarithm."""


class ColourNormalisation(Settings):
    """How each picture's colour is adjusted before the network sees it."""

    grey_world: Strength = 0.75
    """How much of a picture's overall colour cast is removed, from 0 (none) to 1."""
    gamma: Share = 0.5
    """The power to which intensities are raised. Below 1 brightens dark grains."""
    saturation: NonNegativeFloat = 2
    """The factor on colour saturation; 1 changes nothing."""


class Grid(Settings):
    """Other values to try, one setting at a time."""

    backbone: tuple[str, ...] = ()
    """Other pretrained networks."""
    batch_size: tuple[PositiveInt, ...] = ()
    """Other batch sizes."""
    learning_rate: tuple[PositiveFloat, ...] = ()
    """Other learning rates."""
    optimiser: tuple[Optimiser, ...] = ()
    """Other optimisers."""


class VitSettings(Settings):
    backbone: str = "facebook/dinov2-small"
    """A DINOv2, ViT, ResNet or ConvNeXt: a Hugging Face name, a folder, or a trained model."""
    size_px: int = Field(280, ge=32, le=1024)
    """The side of the input image, in pixels."""
    patches: Share = 0.6
    """The share of a transformer's patches that is kept: those that the grain covers most."""
    colour_normalisation: ColourNormalisation = ColourNormalisation()
    pooling: Literal["means", "depths", "class_token"] = "means"
    """The embedding: class token and patch `means` at six depths; `depths`, with their spread
    too, at four; or the last `class_token` alone."""
    int8: bool = True
    """On a CPU, run most of a frozen backbone in 8-bit integers, which is faster."""
    linear_probe: bool = True
    """Fit the linear head on the embeddings before fine-tuning, and again after it."""
    head_penalty: PositiveFloat = 0.2
    """The linear probe's L2 penalty."""
    consistency: NonNegativeFloat = 1.5
    """Its penalty on logits that change when a picture is flipped or rotated; 0 is quicker."""
    sample_invariance: NonNegativeFloat = 0.3
    """Its penalty on logits that differ between samples within one class; 0 is none."""
    logit_norm_scaling: float = Field(0.6, ge=0, lt=1)
    """Curbs overconfidence: centred logits of length L are multiplied by (2 / L) to this power."""
    epochs: NonNegativeInt | Literal["auto"] = "auto"
    """Passes of fine-tuning; 0 keeps the backbone frozen. `auto` is 0 on a CPU, and on a GPU it is
    8, with `cross_validate`."""
    patch_dropout: float = Field(0.5, ge=0, lt=1)
    """The share of the kept patches dropped in fine-tuning. Set 0 without `linear_probe`."""
    balance: Strength = 0.5
    """An item's weight is its class's size to minus this power; at 1 all classes count equally."""
    oversample: bool = False
    """Make an epoch as long as the largest class times the number of classes."""
    batch_size: PositiveInt = 16
    """Pictures in each step of fine-tuning."""
    optimiser: Optimiser = "adamw"
    """The optimiser for fine-tuning."""
    learning_rate: PositiveFloat = 4e-5
    """The peak learning rate of the backbone's top block."""
    layer_decay: Share = 0.8
    """The factor on the learning rate for each block further down."""
    label_smoothing: float = Field(0.2, ge=0, lt=1)
    """The share of each label that fine-tuning spreads evenly over the classes."""
    augmentation: Augmentation = Augmentation()
    cross_validate: bool = False
    """Also fine-tune once for each fold, so that every item is scored."""
    grid: Grid = Grid()

    @property
    def passes(self) -> int:
        """The epochs, where fine-tuning is done."""
        return GPU_EPOCHS if self.epochs == "auto" else self.epochs

    def on(self, gpu: bool) -> Self:
        """What is run on a machine with or without a GPU."""
        changes: dict[str, Any] = {"epochs": self.passes}
        if self.epochs == "auto" and self.linear_probe:
            changes = changes | {"cross_validate": True} if gpu else {"epochs": 0}
        changes["int8"] = self.int8 and not gpu and not changes["epochs"]
        return self.model_copy(update=changes)

    def candidates(self) -> list[Self]:
        """These settings, then each variation in the grid."""
        changes = [{}, *({key: value} for key, values in self.grid for value in values)]
        return list(dict.fromkeys(self.model_copy(update=c | {"grid": Grid()}) for c in changes))

    @model_validator(mode="after")
    def _check_something_learns(self) -> Self:
        if not self.epochs and not self.linear_probe:
            raise ValueError("with no epochs, linear_probe must be true")
        return self


def stored_network(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings on a model's card, which may be an older one, in today's terms."""
    kept = {RENAMED_IN_NETWORK.get(key, key): value for key, value in settings.items()}
    kept["augmentation"] = dict(kept.get("augmentation", {}))
    for name in REMOVED_FROM_NETWORK:
        section, _, key = name.rpartition(".")
        (kept[section] if section else kept).pop(key, None)
    return {"int8": False} | kept


class ComparisonSettings(Settings):
    algorithms: tuple[Algorithm, ...] = Field(get_args(Algorithm), min_length=1)
    """The algorithms to compare."""
    trials: PositiveInt = 12
    """Settings tried for each algorithm in the Bayesian search."""
    folds: int = Field(5, ge=2)
    """Cross-validation folds of the search; fewer if there are fewer groups."""
    repeats: int = Field(30, ge=2)
    """Random training and test splits on which XGBoost is scored again."""

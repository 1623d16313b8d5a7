"""What a family of models must do to be trained, published and served."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from volclass.core.settings import Settings

# A card names its family's settings, and is read by runs that load no arrays.
if TYPE_CHECKING:
    import numpy as np

    from volclass.learn.examples import Examples, Inputs
    from volclass.models.card import ModelFolder


class UntrainableError(Exception):
    """Why a model cannot be trained now. The run goes on without it."""


@dataclass(frozen=True)
class Model(ABC):
    """A model's settings and, once it is fitted, what it has learnt.

    A family implements `fit`, `logits`, `save` and `load`. The rest suits one that takes features.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    requirements: ClassVar[str] = ""
    """The libraries that it needs in a server."""

    settings: Any
    seed: int = 0

    @abstractmethod
    def fit(self, inputs: "Inputs", probabilities: "np.ndarray", weights: "np.ndarray") -> Self:
        """A copy that has learnt a probability for each item and class. Some classes may be 0."""

    @abstractmethod
    def logits(self, vectors: "np.ndarray") -> "np.ndarray":
        """By item and class, before calibration."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what it has learnt, with no pickle."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, settings: Any) -> Self: ...

    @classmethod
    def libraries(cls, settings: Any) -> str:
        """The `requirements` of a model with these settings."""
        return cls.requirements

    def vectors(self, inputs: "Inputs") -> "np.ndarray":
        """What `logits` takes, and where unfamiliar items are looked for. NaN is unknown."""
        return inputs.features.to_numpy(float)

    def explain(self, vectors: "np.ndarray") -> "np.ndarray | None":
        """SHAP values by item, class and feature, if it has them."""
        return None

    def staged_logits(self, vectors: "np.ndarray") -> "dict[int, np.ndarray]":
        """The logits after some of the steps of its fit, if it keeps them, for training curves."""
        return {}

    @property
    def takes_features(self) -> bool:
        return True

    @property
    def image_px(self) -> int:
        """The side of the pictures that it takes, or 0."""
        return 0

    @property
    def cross_validations(self) -> tuple[str, ...]:
        """The splits that it is scored on, besides validation and test."""
        return "cv", "grain_cv"

    def fetch(self, root: Path) -> str:
        """Fetch what training needs from outside, and give text that changes when that does."""
        return ""

    def candidates(self, root: Path, cache: Path, scratch: Path) -> list[Self]:
        """The variants to choose among.

        Paths in the settings start at `root`. All models share `cache`; `scratch` is this one's.
        """
        return [self]

    def trial(self) -> tuple[str, dict[str, Any]]:
        """Its name and settings, as one of several candidates."""
        return type(self).__name__, self.settings.model_dump()

    def unseen(self, examples: "Examples") -> tuple["Examples", tuple[str, ...]]:
        """The examples, with no truth for any that it knows already, and what to warn of."""
        return examples, ()

    def prepare(self, inputs: "Inputs") -> "Inputs":
        """Do once the work that all its fits share."""
        return inputs

    def finish(self, folder: "ModelFolder", inputs: "Inputs", examples: "Examples") -> None:  # noqa: B027
        """Add to a trained model's folder whatever else the family keeps."""

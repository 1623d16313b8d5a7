"""The mean of other models' calibrated logits.

That is the geometric mean of their probabilities, so the mean of their SHAP values explains it.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from volclass.learn.settings import AverageMember, AverageSettings
from volclass.models import model_family
from volclass.models.card import ModelFolder
from volclass.models.family import Model, UntrainableError

if TYPE_CHECKING:
    import numpy as np

    from volclass.learn.examples import Examples, Inputs
    from volclass.learn.held_out import HeldOut
    from volclass.learn.neighbours import Neighbours

_MEMBERS = "members"


@dataclass(frozen=True)
class Member:
    """A trained model, which is loaded only when it classifies."""

    source: ModelFolder

    @cached_property
    def model(self) -> Model:
        card = self.source.card
        return model_family(card.family).load(self.source.folder, card.settings)

    @cached_property
    def neighbours(self) -> "Neighbours":
        from volclass.learn.neighbours import Neighbours

        return Neighbours.load(self.source.folder)

    @property
    def image_px(self) -> int:
        return model_family(self.source.card.family)(self.source.card.settings).image_px

    def vectors(self, inputs: "Inputs") -> "np.ndarray":
        own = inputs.features[list(self.source.card.features)]
        return self.model.vectors(replace(inputs, features=own))


@dataclass(frozen=True)
class AverageModel(Model):
    """Its vectors are the features, followed by those of the member that takes pictures."""

    settings_type: ClassVar = AverageSettings

    members: tuple[Member, ...] = ()

    @classmethod
    def of(cls, folders: Sequence[ModelFolder], seed: int) -> Self:
        if len(folders) < 2:
            raise UntrainableError("There are not two models to average.")
        cards = [folder.card for folder in folders]
        plans = {
            card.model: AverageMember(family=card.family, settings=card.settings.model_dump())
            for card in cards
        }
        return cls(AverageSettings(members=plans), seed, tuple(map(Member, folders)))

    @classmethod
    def libraries(cls, settings: AverageSettings) -> str:
        families = ((model_family(m.family), m.settings) for m in settings.members.values())
        return " ".join(of.libraries(of.settings_type(**chosen)) for of, chosen in families)

    @property
    def image_px(self) -> int:
        return max((member.image_px for member in self.members), default=0)

    @property
    def features(self) -> tuple[str, ...]:
        return max((member.source.card.features for member in self.members), key=len)

    def fit(self, inputs: "Inputs", probabilities: "np.ndarray", weights: "np.ndarray") -> Self:
        raise UntrainableError("An average is made of trained models, and has nothing to fit.")

    def vectors(self, inputs: "Inputs") -> "np.ndarray":
        import numpy as np

        seen = (member.vectors(inputs) for member in self.members if member.image_px)
        return np.hstack([super().vectors(inputs), *seen])

    def logits(self, vectors: "np.ndarray") -> "np.ndarray":
        features, seen = vectors[:, : len(self.features)], vectors[:, len(self.features) :]
        return self._mean(m.model.logits(seen if m.image_px else features) for m in self.members)

    def explain(self, vectors: "np.ndarray") -> "np.ndarray":
        """The features' part in the logits. The picture's has no SHAP values."""
        features = vectors[:, : len(self.features)]
        return self._mean(0 if m.image_px else m.model.explain(features) for m in self.members)

    def evaluate(self, examples: "Examples") -> tuple["HeldOut", float]:
        """From its members' held-out predictions, so that nothing is fitted again."""
        from volclass.learn.held_out import evaluate_average

        return evaluate_average(examples, [member.source.held_out() for member in self.members])

    def save(self, folder: Path) -> None:
        """With copies of its members, so that it can be published and moved by itself."""
        for source in (member.source for member in self.members):
            shutil.copytree(
                source.folder, folder / _MEMBERS / source.card.model, dirs_exist_ok=True
            )
        self._neighbours().save(folder)

    @classmethod
    def load(cls, folder: Path, settings: AverageSettings) -> Self:
        members = tuple(Member(ModelFolder(folder / _MEMBERS / name)) for name in settings.members)
        _ = [member.model for member in members]
        return cls(settings, members=members)

    def _mean(self, parts: Iterator[Any]) -> "np.ndarray":
        pairs = zip(parts, self.members, strict=True)
        total: Any = sum(part / member.source.card.temperature for part, member in pairs)
        return total / len(self.members)

    def _neighbours(self) -> "Neighbours":
        """What is unfamiliar to it is what is unfamiliar to its network, if it has one."""
        import numpy as np

        by_features, *_, last = sorted(self.members, key=lambda member: member.image_px)
        if not last.image_px:
            return by_features.neighbours
        # The features' means say which are high, and their infinite spread makes no distance.
        known, unused = last.neighbours, (len(self.features), 0)
        return replace(
            known,
            centre=np.append(by_features.neighbours.centre, known.centre),
            spread=np.pad(known.spread, unused, constant_values=np.inf),
            references=np.pad(known.references, [(0, 0), unused]),
        )

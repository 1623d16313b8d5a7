"""Settings for ash."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, PositiveFloat

from volclass.ash.preprocessing import BitDepth
from volclass.core.errors import InputError
from volclass.core.settings import Settings

_COMPONENTS = ("juvenile", "lithic", "altered", "crystal")


class ComponentrySettings(Settings):
    watch: str = "juvenile"
    """The class whose presence and change matter most."""
    margin: float = Field(0.05, gt=0, lt=0.5)
    """The wanted half-width of that class's interval, as a share."""

    def spelt_as(self, classes: Sequence[str]) -> Self:
        same = [name for name in classes if name.casefold() == self.watch.casefold()]
        return self.model_copy(update={"watch": same[0]}) if same else self

    def belongs_with(self, classes: Sequence[str]) -> bool:
        """Whether the watched class was looked for. The default is no part of other schemes."""
        spelt = "/".join(classes).casefold()
        return self.watch != DEFAULT_COMPONENTRY.watch or any(c in spelt for c in _COMPONENTS)

    def among(self, classes: Sequence[str]) -> Self:
        """For a model with these `classes`, which need not include the default."""
        settings = self.spelt_as(classes)
        if settings.watch not in classes and self.watch != DEFAULT_COMPONENTRY.watch:
            raise InputError(f"The model has no class {self.watch}, only {', '.join(classes)}.")
        return settings


class ScanSettings(Settings):
    um_per_px: PositiveFloat | None = None
    """By default, each file's own scale, if ImageJ or OME gave it one."""
    smallest_px: PositiveFloat | None = None
    """The diameter below which a thing is dust; by default 15% of the usual grain's."""
    bit_depth: BitDepth | None = None
    """Of pictures stored in 16 bits; by default a model's own, a tag's, or one inferred."""


DEFAULT_COMPONENTRY = ComponentrySettings()
DEFAULT_SCANNING = ScanSettings()

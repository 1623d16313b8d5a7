"""One function per command: `volclass labels soft` is `volclass.api.labels.soft`."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from volclass.api import arrivals, ash, labels, models, project, seismic, survey

__all__ = ["arrivals", "ash", "labels", "models", "project", "seismic", "survey"]


def __getattr__(name: str) -> ModuleType:
    """Each module, and its libraries, load when it is first used."""
    if name not in __all__:
        raise AttributeError(f"volclass.api has no {name}, only {', '.join(__all__)}.")
    return import_module(f"volclass.api.{name}")


def __dir__() -> list[str]:
    return __all__

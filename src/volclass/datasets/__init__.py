"""Kinds of item, and the types of data set that hold them."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from volclass.core.errors import InputError

if TYPE_CHECKING:
    from volclass.core.items import Preprocessor
    from volclass.datasets.dataset import Dataset
    from volclass.pipeline.folder import Project


class Kind(NamedTuple):
    """A kind has one champion. Its classes are imported only when they are used."""

    preprocessor: str
    types: Mapping[str, str]
    """Its `Dataset` classes, each by its section of params.yaml or its `type` under `datasets`."""


KINDS = {
    "ash": Kind(
        "volclass.ash.model_input:AshPreprocessor", {"ash": "volclass.datasets.ash:AshPictures"}
    ),
    "seismic": Kind(
        "volclass.seismic.model_input:SeismicPreprocessor",
        {
            "catalogues": "volclass.datasets.catalogued:CataloguedEvents",
            "labelled_waveforms": "volclass.datasets.events:EventFiles",
        },
    ),
}


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"There is no kind of item {kind!r}, only {', '.join(KINDS)}.")
    return kind


def preprocessor_type(kind: str) -> type["Preprocessor"]:
    found: type[Preprocessor] = resolve_name(KINDS[check_kind(kind)].preprocessor)
    return found


def listing(project: "Project", name: str) -> tuple[str, str]:
    """A data set's kind, and where its class is."""
    wanted = project.params.type_of(name)
    for kind, (_, types) in KINDS.items():
        if wanted in types:
            return kind, types[wanted]
    raise InputError(
        f"params.yaml: datasets.{name}.type is {wanted}, which is no type of data set."
    )


def open_dataset(project: "Project", name: str) -> "Dataset":
    found: type[Dataset] = resolve_name(listing(project, name)[1])
    return found.of(project, name)

"""Model families, their training, and the folders that hold trained models."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from volclass.core.errors import InputError

if TYPE_CHECKING:
    from volclass.models.card import ModelFolder
    from volclass.models.family import Model
    from volclass.pipeline.folder import Project

FAMILIES = {
    "linear": "volclass.models.linear:LinearModel",
    "xgboost": "volclass.models.trees:TreeModel",
    "network": "volclass.models.pretrained:NetworkModel",
    "average": "volclass.models.average:AverageModel",
}
"""Each is imported only when it is used."""


def model_family(name: str) -> type["Model"]:
    if name not in FAMILIES:
        raise ValueError(f"there is no model family {name}, only {', '.join(FAMILIES)}")
    family: type[Model] = resolve_name(FAMILIES[name])
    return family


def planned_model(project: "Project", name: str) -> "Model":
    """The untrained model that params.yaml describes under `name`."""
    family_name, settings = project.params.plan_of(name)
    try:
        family = model_family(family_name)
        return family(family.settings_type.model_validate(settings), project.params.seed)
    except ValueError as error:
        raise InputError(f"params.yaml: models.{name}: {error}") from None


def model_folders(project: "Project", data_set: str) -> list["ModelFolder"]:
    """Those of the models that params.yaml asks for today. Any others are stale."""
    from volclass.models.card import ModelFolder

    names = project.params.trained_on(data_set)
    return [ModelFolder(project.model_dir(data_set, name)) for name in names]


def trained_models(project: "Project", *data_sets: str) -> list["ModelFolder"]:
    """Of the given data sets, or of all."""
    names = data_sets or project.params.data_sets
    return [
        folder for name in names for folder in model_folders(project, name) if folder.has("card")
    ]

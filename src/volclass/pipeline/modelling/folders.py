"""The model folders of a project's active data sets. Others may be stale."""

from pathlib import Path

from volclass.core.files import write_text
from volclass.core.progress import say
from volclass.inference.card import CARD_FILE
from volclass.pipeline.project import Project

SKIPPED_FILE = "skipped.txt"
EXPLANATIONS_FILE = "explanations.npz"
ATTENTION_FILE = "attention.npz"
SUSPECTS_FILE = "suspect_labels.csv"


def model_folders(project: Project, name: str) -> list[Path]:
    models = ["xgboost"]
    models += ["vit"] if name in project.params.ash else []
    models += ["spectrogram"] if name in project.params.spectrogram.sets else []
    return [project.model_dir(name, model) for model in models]


def trained_folders(project: Project, name: str) -> list[Path]:
    return [folder for folder in model_folders(project, name) if (folder / CARD_FILE).is_file()]


def figures_dir(project: Project, folder: Path) -> Path:
    return project.set_dir(folder.parent.name, "figures") / folder.name


def skip_model(folder: Path, reason: str) -> None:
    """Leave the reason in place of a model, and let the run go on."""
    write_text(reason, folder / SKIPPED_FILE)
    say(f"{folder.parent.name}: no {folder.name} model. {reason}")

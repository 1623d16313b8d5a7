"""Draw each model's figures once, for MLflow and the report alike."""

from volclass.core.files import write_json
from volclass.pipeline.modelling.folders import figures_dir, trained_folders
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    project.set_dir(name, "figures").mkdir(parents=True, exist_ok=True)
    if not (folders := trained_folders(project, name)):
        return

    from volclass.pipeline.modelling.figures import model_figures, write_suspect_labels

    for folder in folders:
        target, figures = figures_dir(project, folder), dict(model_figures(project, folder))
        write_json(
            {key: figure.caption for key, figure in figures.items()}, target / "captions.json"
        )
        for key, figure in figures.items():
            (target / f"{key}.png").write_bytes(figure.image)
    write_suspect_labels(folders, project.set_dir(name, "figures") / "suspect_labels.csv")

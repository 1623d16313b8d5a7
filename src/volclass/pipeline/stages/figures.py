"""Draw each model's figures once, for MLflow and the report alike."""

from volclass.core.files import write_json, write_text
from volclass.pipeline.modelling.folders import SUSPECTS_FILE, figures_dir, trained_folders
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    # DVC warns of an output that is empty.
    write_text("", project.set_dir(name, "figures") / ".keep")
    if not (folders := trained_folders(project, name)):
        return

    from volclass.learn.examples import Examples
    from volclass.pipeline.modelling.figures import model_figures, write_suspect_labels

    for folder in folders:
        target, figures = figures_dir(project, folder), dict(model_figures(project, folder))
        write_json(
            {key: figure.caption for key, figure in figures.items()}, target / "captions.json"
        )
        for key, figure in figures.items():
            (target / f"{key}.png").write_bytes(figure.image)
    examples = Examples.load(project.set_dir(name, "split"))
    write_suspect_labels(folders, examples, project.set_dir(name, "figures") / SUSPECTS_FILE)

"""The pictures of a project's ash data set: its own, and the doubtful grains added to it."""

from pathlib import Path

from volclass.ash.sources import ImageFile, set_images
from volclass.pipeline.project import Project


def set_folders(project: Project, name: str) -> dict[str, Path]:
    """Each folder or zip, by what its items' ids begin with."""
    data_set = project.params.ash[name]
    folders = {"": data_set.path} | {f"added/{path.name}/": path for path in data_set.added}
    return {prefix: project.input_path(path) for prefix, path in folders.items()}


def project_images(project: Project, name: str) -> dict[str, ImageFile]:
    return {
        prefix + item: image
        for prefix, path in set_folders(project, name).items()
        for item, image in set_images(path).items()
    }

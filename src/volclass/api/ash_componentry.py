"""`volclass ash componentry`."""

from collections.abc import Sequence
from pathlib import Path

from volclass.ash.componentry import Componentry, labelled_componentry
from volclass.ash.describing import describe_images
from volclass.ash.settings import DEFAULT_COMPONENTRY, ComponentrySettings
from volclass.ash.sources import require_images
from volclass.core.errors import InputError
from volclass.core.progress import say
from volclass.core.synthetic import is_synthetic


def componentry(
    paths: Sequence[Path],
    settings: ComponentrySettings = DEFAULT_COMPONENTRY,
    page: Path | None = None,
) -> Componentry:
    """The componentry of the grains that a person has labelled. It needs no model."""
    require_images(paths)
    pictures = describe_images(paths).reset_index(drop=True)
    if (unlabelled := pictures["label"].eq("")).all():
        raise InputError(
            "No picture has a label. Sort them into class folders, or add labels.csv. "
            "For labels from the gallery or questionnaire, see the project's report."
        )
    if unlabelled.any():
        say(f"{unlabelled.sum()} pictures have no label, and are not counted.")
    pictures["sample"] = pictures["sample"].mask(pictures["sample"] == "", pictures["folder"])
    found = labelled_componentry(pictures, settings)
    if page:
        from volclass.report.ash_page import check_page, write_labelled_page

        check_page(page)
        write_labelled_page(found, page, is_synthetic(*map(Path, paths)))
    return found

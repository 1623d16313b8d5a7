"""One HTML report, with the metrics and plots that DVC shows."""

import re
from collections.abc import Iterator, Sequence

from volclass.core.files import write_json, write_text
from volclass.core.progress import say
from volclass.pipeline.modelling.folders import trained_folders
from volclass.pipeline.project import Project
from volclass.pipeline.scores import dvc_metrics
from volclass.pipeline.sections import models
from volclass.pipeline.summary import summary
from volclass.report.page import Block, Folded, Picture, Section, render_page

_SYNTHETIC = (
    "Parts marked as synthetic come from generated data. They show how volclass works, and say "
    "nothing about any volcano or about accuracy on real data."
)


def run(project: Project) -> None:
    sections = [models.overview(project), *_sections(project)]
    notices = [_SYNTHETIC] if any(section.synthetic for section in sections) else []
    write_text(render_page("volclass report", sections, notices), project.report_file)
    write_json(dvc_metrics(project), project.reports_dir / "metrics.json")
    (plots := project.reports_dir / "plots").mkdir(exist_ok=True)
    for section in sections:
        stem = re.sub(r"\W+", "-", section.title.lower() + " synthetic" * section.synthetic)
        for number, picture in enumerate(_figures(section.blocks), start=1):
            (plots / f"{stem}-{number:02}.png").write_bytes(picture.image)
    say(f"\n{summary(project)}\n")


def _sections(project: Project) -> Iterator[Section]:
    """Each part's libraries load only if the project has that part."""
    params = project.params
    for name in params.catalogues:
        from volclass.pipeline.sections import catalogue

        yield catalogue.section(project, name)
    for name in params.labelled_waveforms:
        from volclass.pipeline.sections import waveforms

        yield waveforms.section(project, name)
    for name in params.ratings:
        from volclass.pipeline.sections import study

        yield study.section(project, name)
    for name in params.ash:
        from volclass.pipeline.sections import ash

        yield ash.section(project, name)
    for name in params.data_sets:
        if trained_folders(project, name):
            yield models.section(project, name)
    for name in params.comparison.sets:
        from volclass.pipeline.sections import comparison

        yield comparison.section(project, name)
    for name in params.label_trial.studies:
        from volclass.pipeline.sections import label_trial

        yield label_trial.section(project, name)


def _figures(blocks: Sequence[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Folded):
            yield from _figures(block.blocks)
        elif isinstance(block, Picture) and block.image.startswith(b"\x89PNG"):
            yield block

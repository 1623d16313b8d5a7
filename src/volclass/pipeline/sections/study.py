"""The report's section on one study: its raters' agreement and the labels that they gave."""

from volclass.labels.cautions import cautions
from volclass.labels.ratings import Ratings
from volclass.pipeline.project import Project
from volclass.pipeline.sections.study_agreement import agreement_blocks
from volclass.pipeline.sections.study_labels import label_blocks
from volclass.pipeline.sections.study_raters import rater_blocks
from volclass.pipeline.studies import study_ratings
from volclass.report.page import Block, Notice, Paragraph, Section


def section(project: Project, name: str) -> Section:
    ratings = study_ratings(project, name)
    blocks: list[Block] = [*map(Notice, cautions(ratings, project.params.soft_labels.method))]
    if excluded := project.params.ratings[name].exclude_raters:
        blocks.append(Notice(f"Left out of everything here by params.yaml: {', '.join(excluded)}."))
    if not ratings.scored.empty:
        folder = project.study_dir(name, "agreement")
        blocks = [
            _overview(ratings),
            *blocks,
            *agreement_blocks(ratings, folder),
            *rater_blocks(ratings, folder, name),
            *label_blocks(project, name, ratings),
        ]
    return Section(f"Ratings: {name}", blocks, synthetic=project.study_is_synthetic(name))


def _overview(ratings: Ratings) -> Paragraph:
    scored = ratings.scored
    events = scored.groupby(["batch", "event"]).ngroups
    text = (
        f"Events: {events:,}. Batches: {scored['batch'].nunique():,}. "
        f"Raters: {scored['rater'].nunique():,}. Answers: {len(scored):,}."
    )
    if "finished" in scored:
        stopped = scored["finished"].str.lower().isin(["0", "0.0", "false", "no"])
        if unfinished := scored.loc[stopped, "rater"].nunique():
            text += (
                f" Raters who did not finish: {unfinished}; the answers that they gave are used."
            )
    return Paragraph(text)

"""Propose stratified batches for raters. `volclass survey` freezes them, outside the graph."""

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.project import Project
from volclass.pipeline.surveys.items import distinct_items, read_measured
from volclass.survey.batches import stratified_batches, stratifier


def run(project: Project, name: str) -> None:
    wanted = project.params.batches
    items = distinct_items(read_measured(project, name, "items"))
    values = stratifier(read_measured(project, name, "features").loc[items])
    batches = stratified_batches(values, wanted.count, wanted.size, project.params.seed)
    write_table(batches, project.set_dir(name, "batches") / "batches.csv")
    if batches.empty:
        say(f"{name}: no batches, since there are no usable items.")
        return
    count = batches["batch"].nunique()
    made = f"{count} {'batch' if count == 1 else 'batches'} of {len(batches) // count}"
    say(f"{name}: {made}, stratified by {values.name}.")
    if len(values) < len(items):
        say(f"{len(items) - len(values)} items have no {values.name} and were not drawn.")
    if len(batches) < (needed := wanted.count * wanted.size):
        say(f"{wanted.count} of {wanted.size} would take {needed} items; there are {len(values)}.")

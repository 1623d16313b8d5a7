"""What an expert sees of a data set's items, whatever their kind."""

from collections.abc import Sequence

from volclass.core.items import ItemViews
from volclass.pipeline.project import Project


def item_views(
    project: Project, name: str, items: Sequence[str], full: bool = True
) -> dict[str, ItemViews]:
    """Each item's pictures and facts; without `full`, only its thumbnail and facts."""
    if project.kind(name) == "ash":
        from volclass.pipeline.items.ash_views import ash_views

        return ash_views(project, name, items, full)
    from volclass.pipeline.items.event_views import event_views

    return event_views(project, name, items, full)

"""What an expert sees of a grain: its pixels alone, since a file's name may tell its label."""

from collections.abc import Sequence

from volclass.ash.display import portrait
from volclass.ash.images import decode_grain
from volclass.ash.pictures import encode_picture
from volclass.core.errors import InputError
from volclass.core.items import ItemViews
from volclass.core.parallel import map_items
from volclass.pipeline.items.ash_images import project_images
from volclass.pipeline.project import Project

_SIDES_PX = {"thumbnail": 160, "main": 640}


def ash_views(
    project: Project, name: str, items: Sequence[str], full: bool = True
) -> dict[str, ItemViews]:
    images = project_images(project, name)
    if missing := [item for item in items if item not in images]:
        raise InputError(f"{missing[0]} is not in {name}. Run `dvc repro` if its files changed.")
    preprocessing = project.params.ash[name].preprocessing
    sides = {view: side for view, side in _SIDES_PX.items() if full or view == "thumbnail"}

    def views(item: str) -> ItemViews:
        try:
            grain = decode_grain(images[item].read(), preprocessing)
        except InputError as error:
            raise InputError(f"{images[item].name}: {error}") from None
        return ItemViews({view: encode_picture(portrait(grain, px)) for view, px in sides.items()})

    return dict(zip(items, map_items(views, items, "Drawing grains"), strict=True))

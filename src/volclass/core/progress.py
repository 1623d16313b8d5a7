"""Progress of long steps. A program that wants a bar says how to draw it."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")
Drawer = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_drawers: list[Drawer] = []


def draw_progress_with(drawer: Drawer | None) -> None:
    """Pass each long loop's items, description and total through `drawer`, such as `tqdm`."""
    _drawers[:] = [drawer] if drawer else []


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`. A step inside one that has its own bar has no description, and no bar."""
    return _drawers[0](items, description, total) if description and _drawers else items

"""A project's store of per-item results."""

from collections.abc import Callable
from typing import Any

from volclass.core.cache import ItemCache
from volclass.core.files import content_hash
from volclass.core.settings import Settings
from volclass.pipeline.fingerprint import fingerprint
from volclass.pipeline.project import Project


def item_cache(
    project: Project, measure: Callable[..., Any], settings: Settings | None = None
) -> ItemCache:
    """The cache for `measure`, which goes stale with its code or its `settings`."""
    recipe = fingerprint(measure.__module__) + (settings.model_dump_json() if settings else "")
    path = project.state_dir / "cache" / f"{measure.__name__}.sqlite"
    return ItemCache(path, content_hash(recipe.encode())[:16])

"""Which of two tabs' changes stands, decided with no clock.

Each field of a rater's has a revision, and a page says which one it showed when the change was
made. If the field has moved on since, the change is refused and the rater is asked.
"""

import secrets
from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import Field

from volclass.core.settings import Settings
from volclass.survey.store import Store

Saved = dict[str, dict[str, Any]]
"""The `value` and `revision` of each field, by its name."""

_REVISION = r"[0-9a-z]{1,32}\.[0-9]{1,9}"


class Edit(Settings):
    """A revision is `<page>.<count>`: a random name for one page load, and its count of changes."""

    revision: Annotated[str, Field(pattern=f"^{_REVISION}$")]
    seen: Annotated[list[Annotated[str, Field(pattern=f"^({_REVISION})?$")]], Field(max_length=50)]
    """What the page showed when the change was made, saved or still on its way."""

    def follows(self, stored: str) -> bool:
        """Whether it may replace `stored`. Sending it twice does no harm, nor sending it late.

        >>> edit = Edit(revision="b.2", seen=["a.1"])
        >>> [edit.follows(stored) for stored in ("a.1", "b.1", "b.2", "a.2", "b.3", "c.1")]
        [True, True, True, False, False, False]
        """
        page, _, count = stored.partition(".")
        known = (revision.partition(".") for revision in [self.revision, *self.seen])
        return not stored or any(page == name and int(count) <= int(n) for name, _, n in known)


def revise(
    store: Store, rater: int, fields: Collection[str], edits: Mapping[str, Edit]
) -> list[str]:
    """Give each of `fields` its new revision, unless any is stale. Returns the stale ones."""
    edited = (name for name in fields if name in edits)
    if stale := [name for name in edited if not edits[name].follows(_revision(store, rater, name))]:
        return stale
    for name in fields:
        revision = edits[name].revision if name in edits else f"{secrets.token_hex(8)}.0"
        store.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?)", [rater, name, revision])
    return []


def with_revisions(store: Store, rater: int, values: Mapping[str, object]) -> Saved:
    return {
        name: {"value": value, "revision": _revision(store, rater, name)}
        for name, value in values.items()
    }


def _revision(store: Store, rater: int, name: str) -> str:
    query = "SELECT revision FROM revisions WHERE rater = ? AND field = ?"
    return next((row["revision"] for row in store.execute(query, [rater, name])), "")

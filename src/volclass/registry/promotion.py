"""Registering versions, and moving the champion's alias: by the rules, or as a person decides.

Each champion's `replaced` tag names the one before it. The registered model's `last_crowned` is
where we last put the alias, so an alias that is anywhere else was moved by a person.
"""

from collections.abc import Iterator

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from volclass.core.errors import InputError
from volclass.models.card import ModelFolder
from volclass.models.classifier import Classifier
from volclass.registry.challenge import Contender, Verdict, judge
from volclass.registry.runs import Candidate
from volclass.registry.store import CHAMPION, Store

_RECIPE = {"model", "data_hash", "seed", "preprocessor", "settings"}


def challenge(store: Store, candidate: Candidate, run: Run, tolerance: float) -> tuple[bool, str]:
    """Register the candidate and promote it if it deserves that.

    Gives whether it is the champion now, and a sentence that says why.
    """
    registry = _Registry(store, kind := candidate.card.kind)
    number = registry.register_once(candidate, run)
    title = f"{candidate.card.title}, version {number},"
    if registry.champion == number:
        return True, f"{title} is the {kind} champion."
    verdict = registry.verdict(number, tolerance)
    registry.tag(number, "verdict", f"{verdict.outcome}: {verdict.reason}")
    if verdict.outcome == "refused":
        return False, f"{title} does not replace the {kind} champion: {verdict.reason}."
    if verdict.outcome == "held":
        return False, (
            f"{title} is held: {verdict.reason}. "
            f"To make it the champion, run `volclass promote {kind} {number}`."
        )
    registry.tag(number, "shortfall", f"{verdict.shortfall:.6f}")
    registry.succeed(number)
    return True, f"{title} is the new {kind} champion: {verdict.reason}."


def promote(store: Store, kind: str, number: int) -> ModelVersion:
    """Make a version the champion, because a person says so."""
    registry = _Registry(store, kind)
    if number not in registry.versions:
        known = f"The newest is {max(registry.versions)}." if registry.versions else "It has none."
        raise InputError(f"The {kind} model has no version {number}. {known}")
    # A version that this volclass cannot open must not take the alias.
    _ = Classifier(store.folder(registry.versions[number])).preprocessor
    if number != registry.champion:
        registry.choose(number)
    return registry.versions[number]


def roll_back(store: Store, kind: str) -> ModelVersion:
    """Bring back the champion before this one, which is not promoted again."""
    registry = _Registry(store, kind)
    if registry.champion is None:
        raise InputError(f"There is no {kind} champion. `volclass promote` names one.")
    earlier = list(registry.lineage())[1:]
    if not (standing := [n for n in earlier if not registry.has(n, "rolled_back")]):
        raise InputError(f"There was no {kind} champion before version {registry.champion}.")
    registry.return_to(standing[0])
    return registry.versions[standing[0]]


class _Registry:
    """One kind's versions. Opening it takes note of what people have done in MLflow's UI."""

    def __init__(self, store: Store, kind: str) -> None:
        self._store, self._client, self._kind = store, store.client, kind
        self.versions = {int(version.version): version for version in store.versions(kind)}
        found = self._client.search_registered_models(f"name = '{kind}'")
        self._exists, tags = bool(found), found[0].tags if found else {}
        alias = store.champion(kind)
        self.champion = int(alias.version) if alias else None
        self._last = int(tags.get("last_crowned") or self.champion or 0)
        self._decided = int(tags.get("decided_at", 0))
        if self.champion is None:
            if self._last in self.versions and not self.has(self._last, "rolled_back"):
                self._note_decision()
                self.tag(self._last, "rolled_back", "true")
        elif self.champion != self._last:
            is_earlier = self.champion in self.lineage()
            (self.return_to if is_earlier else self.choose)(self.champion)
        elif not tags.get("last_crowned") or self.has(self.champion, "rolled_back"):
            self.tag(self.champion, "rolled_back", "")
            self._set_alias(self.champion)

    def has(self, number: int, tag: str) -> bool:
        return bool(self.versions[number].tags.get(tag))

    def tag(self, number: int, key: str, value: str) -> None:
        if self.versions[number].tags.get(key, "") != value:
            if value:
                self._client.set_model_version_tag(self._kind, str(number), key, value)
            else:
                self._client.delete_model_version_tag(self._kind, str(number), key)
            self.versions[number] = self._client.get_model_version(self._kind, str(number))

    def lineage(self) -> Iterator[int]:
        """The last champion, and those before it."""
        number, seen = self._last, set()
        while number in self.versions and number not in seen:
            yield number
            seen.add(number)
            number = int(self.versions[number].tags.get("replaced") or 0)

    def register_once(self, candidate: Candidate, run: Run) -> int:
        for number, version in self.versions.items():
            if version.tags.get("model_hash") == candidate.hash:
                return number
        if not self._exists:
            self._client.create_registered_model(self._kind)
        tags = {key: run.data.tags[key] for key in ("model_hash", "data_hash", "synthetic")}
        if self._last and "registered" in run.data.tags:
            # A person deleted its version.
            tags["rolled_back"] = "true"
        version = self._client.create_model_version(
            self._kind,
            run.data.tags["model_uri"],
            run.info.run_id,
            tags | {"preprocessing": str(candidate.card.preprocessing)},
            description=candidate.model.description,
            model_id=run.data.tags["model_uri"].removeprefix("models:/"),
        )
        self._client.set_tag(run.info.run_id, "registered", "true")
        self.versions[int(version.version)] = version
        return int(version.version)

    def verdict(self, number: int, tolerance: float) -> Verdict:
        if not self._last:
            return Verdict("promoted", "it is the first")
        if self.has(number, "rolled_back"):
            return Verdict("held", "it was rolled back")
        if number <= self._decided:
            return Verdict("held", "a person has since chosen otherwise")
        challenger = self._contender(number)
        for other in self.versions:
            if self.has(other, "rolled_back") and self._recipe(other) == self._recipe(number):
                reason = f"it has the data and settings of version {other}, which was rolled back"
                return Verdict("held", reason)
        champions = []
        for earlier in self.lineage():
            champions.append(self._contender(earlier))
            # A person's choice sets the standard anew.
            if self.has(earlier, "chosen"):
                break
        if not champions:
            return Verdict("held", "the last champion was deleted, so there is none to compare")
        like = [old for old in champions if old.card.synthetic == champions[0].card.synthetic]
        return judge(challenger, like, tolerance)

    def succeed(self, number: int) -> None:
        """Put a version at the head of the lineage, from wherever in it that it was."""
        before = self.versions[number].tags.get("replaced", "")
        for later in list(self.lineage()):
            if self.versions[later].tags.get("replaced") == str(number):
                self.tag(later, "replaced", before)
        if self._last not in (0, number):
            self.tag(number, "replaced", str(self._last))
        self._set_alias(number)

    def choose(self, number: int) -> None:
        self._note_decision()
        for key, value in {"chosen": "true", "rolled_back": "", "shortfall": ""}.items():
            self.tag(number, key, value)
        self.tag(number, "verdict", "promoted: a person chose it")
        self.succeed(number)

    def return_to(self, number: int) -> None:
        self._note_decision()
        lineage = list(self.lineage())
        for later in lineage[: lineage.index(number)]:
            self.tag(later, "rolled_back", "true")
        self.tag(number, "rolled_back", "")
        self._set_alias(number)

    def _note_decision(self) -> None:
        """No version that the person could have chosen may undo the choice."""
        self._decided = max(self.versions)
        self._client.set_registered_model_tag(self._kind, "decided_at", str(self._decided))

    def _set_alias(self, number: int) -> None:
        # Emptied first, so that a crash between these steps does not pass for a person's doing.
        if self.champion is not None or not self._last:
            self._client.set_registered_model_tag(self._kind, "last_crowned", "")
        self._client.set_registered_model_alias(self._kind, CHAMPION, str(number))
        self._client.set_registered_model_tag(self._kind, "last_crowned", str(number))
        self.champion = self._last = number

    def _contender(self, number: int) -> Contender:
        version = self.versions[number]
        shortfall = float(version.tags.get("shortfall", 0))
        return Contender.load(self._store.folder(version), number, shortfall)

    def _recipe(self, number: int) -> dict[str, object]:
        return ModelFolder(self._store.folder(self.versions[number])).card.model_dump(
            include=_RECIPE
        )

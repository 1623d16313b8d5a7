"""Registering versions, and moving the champion's alias: by the rules, or as a person decides.

Each champion's `replaced` tag lists those before it, the latest first, so that deleting one of them
loses no other. The registered model's tag `last_crowned` is where we last put the alias, so an
alias that is anywhere else was moved by a person.
"""

from collections.abc import Iterator

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from volclass.core.errors import InputError
from volclass.models.classifier import Classifier
from volclass.registry.challenge import Contender, Verdict, judge
from volclass.registry.runs import Candidate
from volclass.registry.screens import mark_run
from volclass.registry.store import CHAMPION, Store

_RECIPE = {"model", "preprocessor", "settings"}
_LONGEST_LINEAGE = 200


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
    mark_run(store, run, {}, verdict.scores)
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
        registry.decide(number)
    return registry.versions[number]


def roll_back(store: Store, kind: str) -> ModelVersion:
    """Bring back the champion before this one, which is not promoted again."""
    registry = _Registry(store, kind)
    if registry.champion is None:
        raise InputError(f"There is no {kind} champion. `volclass promote` names one.")
    earlier = list(registry.lineage())[1:]
    if not (standing := [n for n in earlier if not registry.has(n, "rolled_back")]):
        raise InputError(f"There was no {kind} champion before version {registry.champion}.")
    registry.decide(standing[0])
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
            self.decide(self.champion)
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
        waiting, seen = [self._last], set()
        while waiting:
            if (number := waiting.pop(0)) in self.versions and number not in seen:
                yield number
                seen.add(number)
                # A tag that 0.2 wrote names only the champion before, whose own tag leads on.
                listed = self.versions[number].tags.get("replaced", "").split(",")
                waiting = waiting or [int(earlier) for earlier in listed if earlier]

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
        self._store.write_number(version, candidate.model.folder.name)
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
        challenger, champions = self._contender(number), list[Contender]()
        for earlier in self.lineage():
            if not (champions and self.has(earlier, "rolled_back")):
                champions.append(self._contender(earlier))
            # A person's choice sets the standard anew.
            if self.has(earlier, "chosen"):
                break
        if not champions:
            return Verdict("held", "the last champion was deleted, so there is none to compare")
        for other in self.versions:
            rejected = self.has(other, "rolled_back")
            if rejected and (what := _repeated(challenger, self._contender(other), champions[0])):
                return Verdict(
                    "held", f"it has the {what} of version {other}, which was rolled back"
                )
        like = [old for old in champions if old.card.synthetic == champions[0].card.synthetic]
        return judge(challenger, like, tolerance)

    def succeed(self, number: int) -> None:
        """Put a version at the head of the lineage, from wherever in it that it was."""
        earlier = [str(other) for other in self.lineage() if other != number]
        self.tag(number, "replaced", ",".join(earlier[:_LONGEST_LINEAGE]))
        self._set_alias(number)

    def decide(self, number: int) -> None:
        """Follow a person's choice. To choose an earlier champion rolls back the later ones."""
        self._note_decision()
        self.tag(number, "rolled_back", "")
        if number in (lineage := list(self.lineage())):
            for later in lineage[: lineage.index(number)]:
                self.tag(later, "rolled_back", "true")
            self._set_alias(number)
            return
        tags = {"chosen": "true", "shortfall": "", "verdict": "promoted: a person chose it"}
        for key, value in tags.items():
            self.tag(number, key, value)
        self.succeed(number)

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


def _repeated(challenger: Contender, rejected: Contender, champion: Contender) -> str:
    """What a person rolled back that the challenger would bring back, if anything."""
    new, old, current = (
        of.card.model_dump(include=_RECIPE) for of in (challenger, rejected, champion)
    )
    if new != old:
        return ""
    if old != current:
        return "settings"
    # The rollback was about the data, which a renamed file or another seed does not change.
    tables = (of.held_out.widest().top_classes() for of in (challenger, rejected))
    ours, theirs = (set(zip(rows["content"], rows["truth"], strict=True)) for rows in tables)
    is_same = ours == theirs or challenger.card.data_hash == rejected.card.data_hash
    return "data and settings" if is_same else ""

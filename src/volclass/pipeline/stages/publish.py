"""Log each model to MLflow, and promote the best.

DVC can restore a model without running its stage, so this one always runs. A receipt lets it
return at once, without importing MLflow, when neither the models nor the store have changed.
"""

from typing import Any

from volclass.core.files import folder_hash, read_json, write_json
from volclass.core.progress import say
from volclass.pipeline.modelling.folders import trained_folders
from volclass.pipeline.project import Project
from volclass.registry.location import STORE_FILE, in_experiment, shared_store


def run(project: Project) -> None:
    folders = [f for name in project.params.data_sets for f in trained_folders(project, name)]
    hashes = {folder: folder_hash(folder) for folder in folders}
    compared = [
        folder_hash(project.set_dir(n, "comparison")) for n in project.params.comparison.sets
    ]
    store, path = project.root / STORE_FILE, project.state_dir / "published.json"

    def state() -> list[object]:
        status = [store.stat().st_size, store.stat().st_mtime_ns] if store.exists() else []
        code = (project.state_dir / "code/publish").read_text()
        return [[*hashes.values(), *compared], project.params.publish.tolerance, status, code]

    receipt = read_json(path) if path.exists() else {}
    elsewhere = shared_store() or in_experiment()
    if elsewhere or receipt.get("state") != state():
        champions, verdicts = dict[str, Any](), dict[str, str]()
        if hashes or store.exists() or shared_store():
            from volclass.pipeline.publishing import publish

            champions, verdicts = publish(project, hashes)
        receipt = {"state": None if elsewhere else state(), "champions": champions}
        write_json(receipt := receipt | {"verdicts": verdicts}, path)
    write_json(receipt["champions"], project.champions_file)
    write_json(receipt["verdicts"], project.verdicts_file)
    for verdict in receipt["verdicts"].values():
        say(verdict)

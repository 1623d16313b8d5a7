from ruamel.yaml import YAML

from volclass.api.project import init, update
from volclass.core.files import text_hash, write_json
from volclass.pipeline.operations.scaffold import RECORD, template_files
from volclass.pipeline.project import Project


def test_an_update_replaces_what_was_shipped_and_keeps_what_was_edited(tmp_path):
    root, new = init(tmp_path / "p").root, {str(k): v for k, v in template_files().items()}
    assert update(root) == []
    for name in new.keys() - {"params.yaml"}:
        (root / name).write_text("old\n")
    write_json({name: text_hash(root / name) for name in new}, root / RECORD)
    for name in ("expectations/ash.json", "flows/pipeline.py", ".gitignore"):
        (root / name).write_text("mine\n")
    (root / "flows/watch.py").unlink()
    params = (yaml := YAML()).load(root / "params.yaml")
    del params["publish"], params["ratings"], params["vit"]["size_px"]
    params["seed"] = 7
    yaml.dump(params, root / "params.yaml")

    assert "Added publish to params.yaml." in update(root)
    for name in ("dvc.yaml", "flows/pipeline.py", "flows/watch.py", "expectations/ratings.json"):
        assert (root / name).read_text() == new[name].read_text()
    assert (root / "expectations/ash.json").read_text() == "mine\n"
    assert [file.read_text() for file in root.glob("flows/*.old")] == ["mine\n"]
    assert {"mine", "/results/"} <= set((root / ".gitignore").read_text().splitlines())
    updated = Project(root).params
    assert (updated.seed, updated.ratings) == (7, {}) and updated.vit.size_px > 112
    assert update(root) == []

import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from volclass.api.project import init, update
from volclass.core.errors import InputError
from volclass.core.files import text_hash, write_json
from volclass.pipeline.folder import Project
from volclass.project.creating import RECORD, template_files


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


@pytest.mark.parametrize(("old", "new"), [("centred", "weighted"), ("paper", "paper")])
def test_a_stored_project_moves_off_the_removed_method_and_keeps_the_rest(tmp_path, old, new):
    shutil.unpack_archive(Path(__file__).parents[2] / "formats/project-0.2.zip", tmp_path)
    file = tmp_path / "params.yaml"
    file.write_text(file.read_text().replace("method: centred", f"method: {old}  # ours"))
    if old != new:
        with pytest.raises(InputError, match=r"soft_labels\.method: .*volclass init --update"):
            Project(tmp_path).params  # noqa: B018
    assert any("from centred to weighted" in note for note in update(tmp_path)) == (old != new)
    settings = Project(tmp_path).params.soft_labels
    assert (settings.method, settings.temperature) == (new, 0.3) and "# ours" in file.read_text()

import io
import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from volclass.api.project import init, preset, update
from volclass.core.errors import InputError
from volclass.core.files import text_hash, write_json
from volclass.pipeline.folder import Project
from volclass.pipeline.params import read_params
from volclass.project.creating import RECORD, template_files

STORED = Path(__file__).parents[1] / "formats/project-0.2.zip"
# As `volclass preset paper` of 0.2.0 wrote it, with a user's comments.
PAPER_0_2 = """\
vit:
  backbone: google/vit-base-patch16-224-in21k
  size_px: 224
  patches: 1
  # tone: as the paper
  tone:
    grey_world: 0
    gamma: 1
    saturation: 1
  pooling: class_token
  head_first: false
  damping: 0  # damping: none
  epochs: 10
  patch_dropout: 0
  balance: 1
  oversample: true
  batch_size: 16
  optimiser: adamw
  learning_rate: 3e-05
  layer_decay: 1
  label_smoothing: 0
  augmentation:
    turn_deg: 45
    shift: 0.11
    flips: true
    quarter_turns: false
    noise: 0.155
    blur_px: 0.55
    zoom: 0
    exposure: 0
    colour_cast: 0
  grid:
    backbone: [microsoft/resnet-50, facebook/convnext-base-224]
    batch_size: [8, 32]
    learning_rate: [1e-05, 0.0001]
    optimiser: [sgd, adagrad]
"""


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
    shutil.unpack_archive(STORED, tmp_path)
    file = tmp_path / "params.yaml"
    file.write_text(file.read_text().replace("method: centred", f"method: {old}  # ours"))
    if old != new:
        with pytest.raises(InputError, match=r"soft_labels\.method: .*volclass init --update"):
            Project(tmp_path).params  # noqa: B018
    assert any("from centred to weighted" in note for note in update(tmp_path)) == (old != new)
    settings = Project(tmp_path).params.soft_labels
    assert (settings.method, settings.temperature) == (new, 0.3) and "# ours" in file.read_text()


@pytest.mark.parametrize(
    ("chosen", "epochs"),
    [({}, "auto"), ({"learning_rate": 1e-4}, 8), ({"epochs": 0, "features": True}, 0)],
)
def test_the_default_of_0_2_stops_fine_tuning_on_a_cpu_and_a_choice_stays(tmp_path, chosen, epochs):
    root = init(tmp_path / "p").root
    params = (yaml := YAML()).load(root / "params.yaml")
    del params["linear"]
    params["vit"].update({"size_px": 280, "epochs": 8} | chosen)
    yaml.dump(params, root / "params.yaml")
    assert "Added linear to params.yaml." in update(root)
    assert Project(root).params.vit.epochs == epochs and update(root) == []


def as_flow(text):
    yaml = YAML(typ="safe")
    yaml.default_flow_style = True
    yaml.dump(yaml.load(text)["vit"], written := io.StringIO())
    return f"vit: {written.getvalue().rstrip()}  # tone: as the paper\n"


LAYOUTS = {
    "block": str,
    "flow": as_flow,
    "quoted keys": lambda text: re.sub(r"^  (\w+):", r'  "\1":', text, flags=re.M),
    "Windows": lambda text: text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_paper_preset_of_0_2_is_migrated_whole(tmp_path, layout):
    root = init(tmp_path / "p").root
    preset("paper", root)
    expected, file = Project(root).params, root / "params.yaml"
    old = re.sub(r"^(datasets|models): \{\}\n", "", file.read_text(), flags=re.M)
    old = re.sub(r"^vit:\n( .*\n)*", LAYOUTS[layout](PAPER_0_2), old, flags=re.M)
    old = old.replace("    head_penalty: 1\n", "    head_penalty: 1\n    damping: 0  # señal\n")
    file.write_bytes(("\ufeff" * (layout == "Windows") + old).encode())

    assert sorted(update(root)) == [
        "Added datasets to params.yaml.",
        "Added models to params.yaml.",
        "Removed vit.augmentation.zoom from params.yaml, since it showed no gain.",
        "Renamed spectrogram.network.damping to logit_norm_scaling in params.yaml.",
        "Renamed vit.damping to logit_norm_scaling in params.yaml.",
        "Renamed vit.head_first to linear_probe in params.yaml.",
        "Renamed vit.tone to colour_normalisation in params.yaml.",
    ]
    assert Project(root).params == expected
    # DVC reads the file itself, and knows no defaults.
    assert {"datasets", "models"} <= read_params(file).keys()
    assert re.findall("#.*", file.read_text()) == re.findall("#[^\r\n]*", old)
    assert update(root) == []

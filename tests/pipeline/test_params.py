import pytest

from volclass.core.errors import InputError
from volclass.pipeline.editing import set_param
from volclass.pipeline.params import load_params
from volclass.pipeline.stages import run_stage
from volclass.project.creating import copy_template


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "temperature:",
            "temprature:",
            "soft_labels.temprature is not a parameter. Did you mean temperature?",
        ),
        ("seed: 1", "seed: 1\nsead: 2", "sead is not a parameter"),
        ("seed: 1", "seed: 1\nseed: 2", "not valid YAML"),
        ("temperature: 0.3", "temperature: 0", "soft_labels.temperature: .* greater than 0"),
        (
            "rates: demo-volcano",
            "rates: other",
            "rates names other, .*none, demo-volcano, demo-ash",
        ),
        ("demo-ash:", "demo-volcano:", "the name demo-volcano is taken"),
        ("demo-ash:", "a;b:", "should match pattern"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    copy_template(tmp_path)
    path = tmp_path / "params.yaml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_params(path)


def test_an_edit_keeps_comments_and_a_bad_one_changes_nothing(tmp_path):
    copy_template(tmp_path)
    before = (tmp_path / "params.yaml").read_text()
    with pytest.raises(InputError):
        set_param(tmp_path, ["split", "folds"], 1)
    set_param(tmp_path, ["split", "folds"], 4)
    assert (tmp_path / "params.yaml").read_text() == before.replace("folds: 5", "folds: 4", 1)


@pytest.mark.parametrize(
    ("path", "message"),
    [("models/mine", "rewrites"), ("data", "holds the project"), ("nowhere", "does not exist")],
)
def test_an_input_that_a_stage_would_delete_is_refused(make_project, path, message):
    with pytest.raises(InputError, match=message):
        run_stage(make_project(ash={"mine": {"path": path}}), "check")

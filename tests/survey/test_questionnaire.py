import pytest

from volclass.core.errors import InputError
from volclass.survey.questionnaire import read_questionnaire, write_questionnaire


def test_the_datas_labels_are_the_classes_and_known_ones_are_defined(tmp_path):
    write_questionnaire(path := tmp_path / "q.yaml", "ash", ["007", "Free crystal", "no"])
    classes = read_questionnaire(path, rated=[]).classes
    assert list(classes) == ["007", "Free crystal", "no"]
    assert [bool(definition) for definition in classes.values()] == [False, True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("title:", "titel:", "titel: Extra inputs"),
        ("  OT:", "  Comment:", "Comment is named like another column"),
        ("  OT:", "  vt:", "vt is named like another column"),
        ("  OT:", "  VT:", "duplicate key"),
        ("noun: event", "noun: [event", "not valid YAML"),
        ("noun: event", "noun: " + "[" * 600 + "]" * 600, "not valid YAML"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_edit_is_named(tmp_path, old, new, message):
    write_questionnaire(path := tmp_path / "q.yaml", "seismic", [])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_questionnaire(path, rated=[])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([], ["VT", "HYB", "LP", "OT", "tremor", "rockfall", "regional", "noise"]),
        (["LP", "Rock Fall"], ["LP", "Rock Fall", "tremor", "regional", "noise", "OT"]),
    ],
)
def test_detections_have_classes_for_what_no_catalogue_would_list(tmp_path, labels, classes):
    write_questionnaire(path := tmp_path / "q.yaml", "seismic", labels, detected=True)
    offered = read_questionnaire(path, []).classes
    assert list(offered) == classes and all(offered.values())

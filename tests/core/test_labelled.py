import numpy as np
import pytest

from volclass.core.cache import ItemCache, measure_items
from volclass.core.errors import InputError
from volclass.core.labelled import index_folder, match_names, match_paths
from volclass.core.synthetic import foreign_files, is_synthetic, mark_synthetic

FILES = ["Lithic/a.png", "lithic/b.png", "lithic/deep/c.png", "juvenile/d.png"]


def test_only_new_items_are_measured_and_a_bad_one_stops_nothing(tmp_path):
    seen = []

    def measure(number):
        seen.append(number)
        if number < 0:
            raise InputError("negative")
        return np.array([2 * number])

    def run(numbers, recipe="one"):
        seen.clear()
        cache = ItemCache(tmp_path / "cache.sqlite", recipe)
        return measure_items(measure, numbers, "", list(map(str, numbers)), cache)

    assert [str(result) for result in run([1, -1, 2])] == ["[2]", "negative", "[4]"]
    assert np.ravel(run([2, 3, 1])).tolist() == [4, 6, 2]
    assert seen == [3]
    run([1], recipe="two")
    assert seen == [1]


def test_a_class_has_one_spelling_and_samples_keep_theirs(tmp_path):
    typed = ["LP.", "LP", "LP", "\uff2c\uff30", "lp .", "VLP", "LP+", "rock fall", "Rock_Fall", ""]
    rows = [f"{n}.sac,{label},A{' _'[n % 2]}1" for n, label in enumerate(typed)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,sample", *rows]), "utf-8")
    index = index_folder(tmp_path, [f"{n}.sac" for n in range(len(typed))])
    assert list(index["label"]) == [*["LP"] * 5, "VLP", "LP+", "rock fall", "rock fall", ""]
    assert set(index["sample"]) == {"A 1", "A_1"}


def test_folders_name_the_classes(tmp_path):
    assert index_folder(tmp_path, FILES)["label"].tolist() == ["lithic"] * 3 + ["juvenile"]
    assert index_folder(tmp_path, ["scans/a.png", "scans/b.png"])["label"].tolist() == ["", ""]


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        ("train/fall train/flow test/fall", ["fall", "flow", "fall"]),
        ("x/Training_set/fall x/val/flow x/extra/fall x/test", ["fall", "flow", "fall", ""]),
        ("fall/train fall/test flow/train", ["fall", "fall", "flow"]),
        ("train test", ["", ""]),
        ("fall flow test", ["fall", "flow", "test"]),
        ("vent/juvenile vent/lithic rim/lithic", ["juvenile", "lithic", "lithic"]),
        ("juvenile/vent juvenile/rim lithic/rim", ["juvenile", "juvenile", "lithic"]),
        ("seg_train/fall seg_train/flow 02_test/fall", ["fall", "flow", "fall"]),
        ("treinamento/fall teste/flow", ["fall", "flow"]),
        ("train/fall train/flow fall", ["fall", "flow", "fall"]),
        ("2019/fall 2019/flow 2020/fall", ["fall", "flow", "fall"]),
        ("VT LP train", ["VT", "LP", "train"]),
        ("fall fall/noise flow", ["fall", "fall", "flow"]),
        ("fall flow Unsorted", ["fall", "flow", ""]),
    ],
)
def test_sets_and_samples_are_not_classes(tmp_path, folders, labels):
    files = [f"{folder}/{number}.png" for number, folder in enumerate(folders.split())]
    assert index_folder(tmp_path, files)["label"].tolist() == labels


@pytest.mark.parametrize(
    ("folders", "rows", "labels"),
    [
        ("fall flow slide", "0.png,flow", ["flow", "flow", "slide"]),
        ("fall flow slide", "0.png,lahar", ["lahar", "flow", "slide"]),
        ("VT LP LP", "0.png,HYB\n1.png,OT", ["HYB", "OT", "LP"]),
        ("fall flow slide", "0.png,\n1.png,-", ["fall", "flow", "slide"]),
        ("glass pumice pumice", "0.png,lithic", ["lithic", "pumice", "pumice"]),
        ("vent rim rim", "0.png,fall\n1.png,flow", ["fall", "flow", ""]),
        (". . .", "0.png,none\n1.png,NA\n2.png,", ["none", "NA", ""]),
    ],
)
def test_a_table_changes_only_the_labels_that_it_gives(tmp_path, folders, rows, labels):
    (tmp_path / "labels.csv").write_text(f"file,label\n{rows}\n")
    files = [f"{folder}/{number}.png" for number, folder in enumerate(folders.split())]
    assert index_folder(tmp_path, [f.removeprefix("./") for f in files])["label"].tolist() == labels


def test_the_table_overrides_a_folder(tmp_path):
    (tmp_path / "Labels.CSV").write_text(
        "File;Label;Sample\nb.png;juvenile;s1\nLithic\\a.png;lithic;\n"
    )
    index = index_folder(tmp_path, FILES)
    assert index["label"].tolist() == ["lithic", "juvenile", "lithic", "juvenile"]
    assert index["sample"].tolist() == ["", "s1", "", ""]
    assert index["row"].tolist() == [3, 2, 0, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("z.png", "row 2: file is 'z.png'"), ("a.png\nLithic/a.png", "rows 2 and 3")],
)
def test_a_bad_row_of_the_table_is_named(tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"file\n{rows}\n")
    with pytest.raises(InputError, match=message):
        index_folder(tmp_path, FILES)


def test_a_name_that_could_mean_two_items_means_neither():
    items = ["x/a.png", "y/a.png", "y/b.png", "2024.15"]
    assert match_names(["a", "B", "x/a.png", "2024"], items) == [None, "y/b.png", "x/a.png", None]


def test_a_marked_folder_knows_its_own_files(tmp_path):
    for name in ("kept", "edited"):
        (tmp_path / name).write_text("made")
    assert not is_synthetic(tmp_path / "kept")
    mark_synthetic(tmp_path)
    for name in ("edited", "added"):
        (tmp_path / name).write_text("typed")
    assert is_synthetic(tmp_path / "kept")
    assert [file.name for file in foreign_files(tmp_path)] == ["added", "edited"]


def test_subfolders_are_samples_beside_a_table_of_many_other_labels(tmp_path):
    files = [f"{sample}/{number}.png" for sample in ("vent", "rim") for number in range(20)]
    rows = [
        f"{file},{label}" for file, label in zip(files, ["juvenile", "lithic"] * 6, strict=False)
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["file,etiqueta", *rows]))
    counts = index_folder(tmp_path, files)["label"].value_counts().to_dict()
    assert counts == {"": 28, "juvenile": 6, "lithic": 6}


@pytest.mark.parametrize("now", ["", "/data/cuts/", "renamed/", "D:\\Ash\\cuts\\"])
def test_a_path_is_known_by_its_end_wherever_its_folder_now_is(now):
    items = [now + name for name in ("mar/001.png", "apr/001.png", "apr/002.png")]
    paths = ["cuts/apr/001.png", "cuts/Mar/001.png", "002.png", "001.png", "cuts/may/001.png"]
    assert match_paths(paths, items) == [items[1], items[0], items[2], None, None]

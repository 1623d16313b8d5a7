import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

from tests.ash.scans import compose_scan
from volclass.api import ash, survey
from volclass.api.models import open_classifier
from volclass.ash.checks import read_checks
from volclass.ash.features import FEATURE_NAMES
from volclass.ash.grains import decode_grain
from volclass.ash.masks import input_image
from volclass.ash.pictures import decode_picture, encode_picture
from volclass.ash.portraits import portrait
from volclass.cli.ash import app
from volclass.core.errors import InputError
from volclass.core.files import folder_hashes
from volclass.core.synthetic import mark_synthetic
from volclass.counting.looks import Looks
from volclass.datasets import open_dataset
from volclass.demo.particles import draw_particle, write_particles
from volclass.pipeline import stages
from volclass.pipeline.folder import Project

CLASSES = ["altered", "free_crystal", "juvenile", "lithic"]


def volclass_ash(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def particles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("particles")
    write_particles(folder, 96, seed=1)
    mark_synthetic(folder)
    return folder


@pytest.fixture(scope="module")
def trained():
    """The first test that needs a model leaves its folder here."""
    return []


@pytest.fixture
def project(make_project, particles):
    return make_project(ash={"mine": {"path": str(particles)}}, xgboost={"trees": 10})


@pytest.fixture
def model(project, trained):
    if not trained:
        for stage in (stages.ash_index, stages.features, stages.split):
            stage(project, "mine")
        stages.train(project, "mine", "xgboost")
        trained.append(project.model_dir("mine", "xgboost"))
    return trained[0]


@pytest.fixture
def scan(tmp_path):
    rng = np.random.default_rng(2)
    pixels, placed = compose_scan([draw_particle(rng, "lithic") for _ in range(9)], "uneven", 1)
    (tmp_path / "slide.tif").write_bytes(encode_picture(pixels, ".tif"))
    return tmp_path / "slide.tif", placed


def test_features_name_a_broken_picture_and_go_on(particles, tmp_path):
    shutil.copytree(particles / "lithic", tmp_path / "in")
    good = sorted(map(str, (tmp_path / "in").iterdir()))
    (tmp_path / "in/empty.png").touch()
    said = volclass_ash("features", tmp_path / "in", "-o", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert (list(table), list(table["image"])) == (["image", *FEATURE_NAMES], good)
    assert "empty.png: The file is empty" in said


def test_no_output_replaces_the_labels(particles):
    with pytest.raises(InputError, match="also an input"):
        volclass_ash("features", particles, "-o", particles / "labels.csv")


def test_segment_places_each_cut_out_and_keeps_other_scans(scan, tmp_path):
    (path, placed), out = scan, tmp_path / "out"
    volclass_ash("segment", path, "-o", out, "--um-per-px", 5)
    grains = pd.read_csv(out / "grains.csv")
    for left, top, mask in placed:
        centre = np.argwhere(mask).mean(axis=0)[::-1] + np.array([left, top])
        grain = grains.loc[np.hypot(*(grains[["x", "y"]].to_numpy() - centre).T).argmin()]
        assert [grain["x"], grain["y"]] == pytest.approx(centre, abs=2)
        assert 1000 * 2 ** -grain["phi"] == pytest.approx(
            10 * np.sqrt(mask.sum() / np.pi), rel=0.03
        )
        assert decode_picture((out / grain["image"]).read_bytes(), 10**6).shape[2] == 4
    volclass_ash("segment", shutil.copy(path, tmp_path / "other.tif"), "-o", out)
    volclass_ash("segment", path, "-o", out, "--smallest-px", 500)
    names = sorted(pd.read_csv(out / "grains.csv")["image"])
    assert names == sorted(file.name for file in out.glob("*.png"))
    assert [name[:5] for name in names] == ["other"] * 9


def test_a_scan_and_its_cut_outs_are_classified_alike(scan, model, tmp_path):
    volclass_ash("segment", scan[0], "-o", tmp_path / "cut")
    tables = []
    for source in (scan[0], tmp_path / "cut"):
        said = volclass_ash("classify", source, "--model", model, "-o", tmp_path / "out.csv")
        assert "slide: 9 grains" in said
        assert "synthetic" in said
        table = pd.read_csv(tmp_path / "out.csv")
        tables.append(table.set_index(table["image"].str[-23:]).drop(columns="image").sort_index())
    assert list(table) == ["image", "label", *CLASSES, "unfamiliar", "model_version"]
    pd.testing.assert_frame_equal(*tables)


def test_checked_grains_correct_the_shares(scan, model, tmp_path):
    command = ["classify", scan[0], "--model", model, "-o", tmp_path / "out.csv"]
    volclass_ash(*command, "--to-check", tmp_path / "check")
    sheet = tmp_path / "check/checks.csv"
    checks = pd.read_csv(sheet)
    assert all((sheet.parent / picture).is_file() for picture in checks["picture"])
    checks.assign(label=["Free crystal"] * 6 + ["lithic"] * 3).to_csv(sheet, index=False)
    volclass_ash(*command, "--checked", sheet, "--shares", tmp_path / "shares.csv")
    assert list(pd.read_csv(tmp_path / "shares.csv")["share"]) == pytest.approx(
        [0, 2 / 3, 0, 1 / 3]
    )
    labels = pd.read_csv(tmp_path / "out.csv", index_col="image")["label"]
    assert list(labels[checks["image"]]) == ["free_crystal"] * 6 + ["lithic"] * 3
    with pytest.raises(InputError, match="may hold your labels"):
        volclass_ash(*command, "--to-check", tmp_path / "check")
    checks.assign(label="pumice").to_csv(sheet, index=False)
    with pytest.raises(InputError, match="row 2: label is 'pumice'"):
        volclass_ash(*command, "--checked", sheet)


@pytest.mark.parametrize("columns", [["image", "label", "area_px"], ["image", "label"]])
def test_the_sheet_of_another_sample_with_the_same_names_is_refused(model, tmp_path, columns):
    for seed, day in enumerate(["monday", "tuesday"]):
        rng = np.random.default_rng(seed)
        (tmp_path / day).mkdir()
        for number in range(4):
            picture = encode_picture(draw_particle(rng, "lithic"))
            (tmp_path / day / f"IMG_{number}.png").write_bytes(picture)
    sheet = filled_in(
        ash.classify(tmp_path / "monday", model).write_checks(tmp_path / "a"), "lithic"
    )
    copy = shutil.copytree(tmp_path / "monday", tmp_path / "copy")
    assert list(ash.classify(copy, model, sheet[columns]).grains["truth"]) == ["lithic"] * 4
    with pytest.raises(InputError, match="another sample's sheet"):
        ash.classify(tmp_path / "tuesday", model, sheet[columns])


def test_what_is_checked_as_not_a_grain_counts_nowhere_and_is_not_asked_again(
    scan, model, tmp_path
):
    first = pd.read_csv(ash.classify(scan[0], model).write_checks(tmp_path / "a"))
    first["label"] = ["Not a grain"] + ["juvenile"] * 6 + ["lithic"] * 2
    first.to_csv(sheet := tmp_path / "a/checks.csv", index=False)
    outputs = ["-o", tmp_path / "out.csv", "--shares", tmp_path / "shares.csv"]
    outputs += ["--page", tmp_path / "page.html", "--to-check", tmp_path / "b"]
    volclass_ash("classify", scan[0], "--model", model, "--checked", sheet, *outputs)
    assert list(pd.read_csv(tmp_path / "shares.csv")["share"]) == pytest.approx([0, 0, 0.75, 0.25])
    assert set(pd.read_csv(tmp_path / "out.csv")["image"]) == set(first["image"][1:])
    second = pd.read_csv(tmp_path / "b/checks.csv").set_index("image")["label"]
    assert second.to_dict() == first.set_index("image")["label"].str.lower().to_dict()


def test_the_page_warns_first_and_shows_names_as_text(scan, model, tmp_path, browser):
    pixels = decode_picture(scan[0].read_bytes(), 10**7)
    strange = tmp_path / "<b>odd.png"
    strange.write_bytes(encode_picture(pixels * np.uint8([0, 1, 1])))
    out = tmp_path / "page.html"
    volclass_ash("classify", strange, "--model", model, "-o", tmp_path / "o.csv", "--page", out)
    page = browser.new_page()
    page.goto(out.as_uri())
    synthetic, unfamiliar = page.locator("main > .notice").all_inner_texts()
    assert "synthetic" in synthetic
    assert unfamiliar.startswith("<b>odd: 9 of 9 grains are unlike")
    assert "SEM" in page.inner_text("main")
    assert page.locator("details img").count() == 9
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.close()


def test_checks_teach_the_model_their_sample_and_the_page_uses_them(one_sample, model, tmp_path):
    before = ash.classify(one_sample, model)
    # This petrologist calls altered whatever the model takes for lithic.
    sheet = before.table[["image", "label"]][::2].replace({"lithic": "altered"})
    after = ash.classify(one_sample, model, sheet, page=tmp_path / "page.html")
    rest = before.table["label"].eq("lithic") & after.table["checked"].eq("")
    assert after.table["label"][rest].eq("altered").mean() > 0.5
    assert after.most_doubtful(after.grains, 96)["truth"].tolist() == [""] * 48
    shares = after.componentry.table().set_index("class")
    by_hand = sheet["label"].value_counts(normalize=True).reindex(CLASSES, fill_value=0)
    assert list(shares["checked_share"]) == pytest.approx(list(by_hand))
    page = (tmp_path / "page.html").read_text()
    assert all(words in page for words in ["Checked grains alone", "Before your checks: lithic"])
    assert "training grains most like it" in page


def test_a_training_grain_is_its_own_nearest_exemplar(particles, model):
    classifier = open_classifier("ash", model)
    files = [next(particles.glob(f"{name}/*.png")) for name in CLASSES]
    for label, vector in classifier.classify(files, vectors=True).vectors.items():
        own = portrait(input_image(decode_grain(files[label].read_bytes()), 80), 80)
        assert classifier.exemplars.nearest(vector, label, 1) == [encode_picture(own, ".jpg")]


def test_every_reason_favours_the_label_over_the_runner_up(particles, model):
    found = open_classifier("ash", model).classify(sorted(particles.glob("*/*.png")), explain=True)
    for at, (runner_up, *why) in found.reasons.items():
        first, second = found.probabilities.loc[at].nlargest(2).index
        assert runner_up.startswith(f"Runner-up: {second} ")
        assert all(line.startswith(f"For {first}: ") and "_std" not in line for line in why)
    pale = [why[1] for why in found.reasons.values() if "pale" in why[-1]]
    assert not any(line.startswith("For juvenile") for line in pale)


def test_doubtful_grains_join_the_training_set_and_a_round(scan, model, project, monkeypatch):
    monkeypatch.chdir(project.root)
    for _ in range(2):
        volclass_ash("classify", scan[0], "--model", model, "-o", "out.csv", "--doubtful", 4)
    project = Project(project.root)
    for stage in ("ash_index", "features", "batches"):
        stages.run_stage(project, stage, "mine")
    items = open_dataset(project, "mine").items()
    assert items[["label", "sample"]][96:].to_numpy().tolist() == [["", "slide"]] * 4
    (added,) = project.params.ash["mine"].added
    assert len(survey.add_round("mine", items=added / "labels.csv")) == 1


def test_labelled_grains_need_no_model(particles, tmp_path):
    page = tmp_path / "page.html"
    said = volclass_ash("componentry", particles, "-o", tmp_path / "out.csv", "--page", page)
    grains = pd.read_csv(particles / "labels.csv").drop_duplicates("grain")
    expected = pd.crosstab(grains["sample"], grains["label"], normalize="index")
    shares = pd.read_csv(tmp_path / "out.csv").pivot(
        index="sample", columns="class", values="share"
    )
    assert shares.to_numpy() == pytest.approx(expected.to_numpy())
    assert "From S1 (2031-03-01) to S6" in said
    assert "Synthetic data" in page.read_text()


def filled_in(sheet, label):
    checks = pd.read_csv(sheet, dtype=str).fillna({"label": label})
    checks.to_csv(sheet, index=False)
    return checks


@pytest.fixture
def one_sample(particles, tmp_path):
    (folder := tmp_path / "sample").mkdir()
    for file in particles.glob("*/*.png"):
        shutil.copy(file, folder)
    return folder


@pytest.mark.parametrize("seed", [1, 2], ids=["trained on", "new"])
def test_a_model_that_was_trained_on_the_checks_narrows_no_interval(model, tmp_path, seed):
    write_particles(tmp_path / "made", 96, seed=seed)
    files = sorted(tmp_path.glob("made/*/*.png"))
    sheet = pd.DataFrame({"image": map(str, files), "label": [file.parent.name for file in files]})
    found = ash.classify(files, model, sheet[::2], sample={"sample": "one"}).componentry.table()
    assert found["high"].equals(found["checked_high"]) == (seed == 1)
    looks = Looks(tmp_path, open_classifier("ash", model), "")
    looks.add(range(96), lambda at: decode_picture(files[at].read_bytes(), 10**7))
    assert len(looks.trained_on) == 96 * (seed == 1)


def test_a_samples_details_are_checked(scan, model):
    with pytest.raises(InputError, match="Give it as YYYY-MM-DD"):
        ash.classify(scan[0], model, sample={"date": "9 March"})


def test_a_second_sheet_carries_on_and_every_sheet_counts(one_sample, model, tmp_path):
    out, (a, b) = tmp_path / "out.csv", (tmp_path / name / "checks.csv" for name in "ab")
    command = ["classify", one_sample, "--model", model, "-o", out]

    def counted(*sheets):
        volclass_ash(*command, *(part for sheet in sheets for part in ("--checked", sheet)))
        return pd.read_csv(out)["checked"].value_counts().to_dict()

    volclass_ash(*command, "--to-check", a.parent)
    first = filled_in(a, "lithic")
    first.assign(label=first["label"].mask(first.index < 2)).to_csv(a, index=False)
    volclass_ash(*command, "--checked", a, "--to-check", b.parent)
    second = filled_in(b, "juvenile")
    # Grains that were skipped come up again, or the easy ones would be counted too often.
    assert list(second["image"][:2]) == list(first["image"][:2])
    assert all((b.parent / picture).is_file() for picture in second["picture"])
    assert counted(b) == counted(a, b) == {"lithic": 48, "juvenile": 48}
    second[second["label"] == "juvenile"].to_csv(b, index=False)
    assert counted(a, b) == counted(b, a) == {"lithic": 48, "juvenile": 48}
    assert ash.classify([one_sample], model, str(a)).grains["truth"].ne("").sum() == 48
    second.assign(label="altered").to_csv(b, index=False)
    with pytest.raises(InputError, match=r"b/checks.csv, row 50: .* altered, but lithic in .*a/"):
        counted(a, b)


@pytest.mark.parametrize("recorded", [True, False], ids=["today's folder", "0.2.0's folder"])
def test_segmenting_again_keeps_a_persons_work(scan, tmp_path, recorded):
    command = ["segment", scan[0], "-o", out := tmp_path / "out"]
    volclass_ash(*command)
    if not recorded:
        (out / ".written.json").unlink()
    grains = pd.read_csv(out / "grains.csv").assign(note=["glassy", *[""] * 8])
    grains.to_csv(out / "grains.csv", index=False)
    edited, moved = (out / name for name in grains["image"][1:3])
    ImageOps.mirror(Image.open(edited)).save(edited)
    retouched = edited.read_bytes()
    (out / "lithic").mkdir()
    moved.rename(out / "lithic" / moved.name)
    assert "Kept 2 files" in volclass_ash(*command, "--um-per-px", 5)
    assert edited.read_bytes() == retouched and not moved.exists()
    again = pd.read_csv(out / "grains.csv", keep_default_na=False)
    assert list(again["note"]) == list(grains["note"]) and "phi" in again


@pytest.mark.parametrize("work", ["labels.csv", "grains.csv", "sorted", "edited"])
def test_segmenting_otherwise_removes_no_labelled_grain(scan, tmp_path, work):
    command = ["segment", scan[0], "-o", out := tmp_path / "out"]
    volclass_ash(*command)
    grains = pd.read_csv(out / "grains.csv")
    first = out / grains["image"][0]
    if work == "sorted":
        (out / "lithic").mkdir()
        first.rename(out / "lithic" / first.name)
    elif work == "edited":
        first.write_bytes(encode_picture(decode_picture(first, 10**6)[::-1]))
    else:
        grains[:1].assign(label="lithic").to_csv(out / work, index=False)
    before = folder_hashes(out)
    with pytest.raises(InputError, match=f"1 that you labelled, .* such as {first.name}"):
        volclass_ash(*command, "--smallest-px", 500)
    assert folder_hashes(out) == before


def test_a_page_replaces_only_an_earlier_page(particles, model, tmp_path):
    page = tmp_path / "page.html"
    for _ in range(2):
        volclass_ash("componentry", particles, "--page", page)
    page.write_text(bulletin := "<title>Weekly bulletin</title>")
    for command in (["componentry"], ["classify", "--model", model, "-o", tmp_path / "out.csv"]):
        with pytest.raises(InputError, match="some other page"):
            volclass_ash(*command, particles, "--page", page)
    assert page.read_text() == bulletin


def test_a_check_may_name_a_class_called_none(tmp_path):
    (sheet := tmp_path / "checks.csv").write_text("image,label\na.png,none\nb.png,\nc.png,-\n")
    assert list(read_checks(sheet, ["none", "lithic"])["label"]) == ["none"]
    assert read_checks(sheet, ["juvenile", "lithic"]).empty


def test_a_notebooks_objects_are_classified_as_their_files_are(scan, model, tmp_path):
    classifier, picture = open_classifier("ash", model), Image.open(scan[0])
    by_file = ash.classify(str(scan[0]), model)
    for held in (picture, picture.copy(), np.asarray(picture)):
        found = ash.classify(held, classifier)
        pd.testing.assert_frame_equal(found.table.iloc[:, 1:], by_file.table.iloc[:, 1:])
    assert list(found.componentry.table()["high"]) == list(by_file.componentry.table()["high"])
    sheet = pd.read_csv(ash.write_checks(found, str(tmp_path / "check"))).assign(label="altered")
    page, sample = tmp_path / "page.html", {"sample": "A7"}
    checked = ash.classify([held], classifier, sheet, page=page, sample=sample).componentry.table()
    assert list(checked["share"]) == [1, 0, 0, 0] and set(checked["sample"]) == {"A7"}
    assert "checked: altered" in page.read_text()


@pytest.mark.parametrize("change", ["removed", "replaced"])
def test_checks_are_not_cut_from_a_scan_that_has_changed(change, scan, model, tmp_path):
    file, _ = scan
    analysis = ash.classify(file, model)
    other = ImageOps.flip(Image.open(file))
    file.unlink()
    if change == "replaced":
        other.save(file)
    with pytest.raises(InputError, match=r"slide\.tif has changed or gone"):
        ash.write_checks(analysis, tmp_path / "check")


def test_a_classifier_takes_an_array_as_the_picture_that_it_is(model, tmp_path):
    rng, classifier = np.random.default_rng(3), open_classifier("ash", model)
    cut_out = draw_particle(rng, "juvenile")
    for pixels in (cut_out, compose_scan([cut_out], "white", 0)[0]):
        Image.fromarray(pixels).save(file := tmp_path / "grain.png")
        found = classifier.predict_proba([file, pixels, Image.fromarray(pixels), Image.open(file)])
        assert (found == found[0]).all()
        assert classifier.predict(pixels) == classifier.predict(file)


def test_a_grains_pictures_are_averaged(particles, model):
    analysis = ash.classify(particles, model)
    means = analysis.table[CLASSES].groupby(analysis.pictures["grain"], sort=False).mean()
    assert len(means) == pd.read_csv(particles / "labels.csv")["grain"].nunique() < 96
    assert analysis.grain_predictions.probabilities.to_numpy() == pytest.approx(means.to_numpy())
    assert list(analysis.grains["label"]) == list(means.idxmax(axis=1))

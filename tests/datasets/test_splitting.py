import cv2
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from volclass.pipeline.operations.stage_runner import run_stage

from volclass.ash.masks import perceptual_hash
from volclass.demo.particles import write_particles


def test_a_brightened_and_enlarged_copy_in_another_sample_joins_its_original(
    make_project, tmp_path
):
    write_particles(folder := tmp_path / "ash", 60, 0)
    labels = pd.read_csv(folder / "labels.csv")
    originals = labels.drop_duplicates("grain").head(4)
    copies = originals.assign(file=originals["file"] + ".copy.png", grain="", sample="other")
    for original, copy in zip(originals["file"], copies["file"], strict=True):
        picture = cv2.imread(folder / original, cv2.IMREAD_UNCHANGED)
        brighter = (np.rot90(picture) * [1.1, 1.1, 1.1, 1]).clip(0, 255).astype(np.uint8)
        cv2.imwrite(folder / copy, cv2.resize(brighter, None, fx=1.5, fy=1.5))
    pd.concat([labels, copies]).to_csv(folder / "labels.csv", index=False)
    project = make_project(ash={"ash": {"path": str(folder)}})
    for stage in ("ash_index", "ash_features", "split"):
        run_stage(project, stage, "ash")
    items = pd.read_parquet(project.set_dir("ash", "split") / "items.parquet").set_index("item")
    ours, theirs = (items.loc[t["file"], ["grain", "fold"]].to_numpy() for t in (originals, copies))
    assert (ours == theirs).all()
    assert items["grain"].nunique() == labels["grain"].nunique()


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 255))
def test_any_sliver_has_a_finite_likeness(height, width, grey):
    grain = np.full((height, width, 4), [grey, grey, grey, 255], np.uint8)
    assert np.isfinite(perceptual_hash(grain)).all()

import io
import shutil

import matplotlib.pyplot as plt
import numpy as np
import obspy
import pandas as pd
import pytest
from obspy.core.event import Event, Origin

from volclass import api
from volclass.core.errors import InputError
from volclass.pipeline import stages
from volclass.pipeline.records import CheckedCatalogue, CheckedRatings

RATINGS = pd.DataFrame({"event": ["007", "008"], "rater": "a", "VT": [1, -1], "LP": [-1, 0.5]})


def test_the_figures_have_names_and_leave_the_notebook_as_it_was(small_demo):
    generator = np.random.get_bit_generator()
    state = str(generator.state)
    figures = api.project.figures(str(small_demo))
    subjects = {
        "demo-volcano": "event_counts frequency_index_by_time map gutenberg_richter",
        "demo-volcano/xgboost": "confusion_matrix reliability permutation_importance shap_values",
        "demo-study": "spearman_brown weighted_labels paper_labels label_histograms",
    }
    assert figures.keys() >= {f"{of}/{s}" for of, names in subjects.items() for s in names.split()}
    assert figures["demo-volcano/map"].axes[0].get_title("left") == "Epicentres"
    assert all("Synthetic data" in [t.get_text() for t in f.texts] for f in figures.values())
    figures["demo-volcano/xgboost/shap_values"].savefig(drawing := io.StringIO(), format="svg")
    assert "<svg" in drawing.getvalue()
    assert not plt.get_fignums()
    assert np.random.get_bit_generator() is generator and str(generator.state) == state


def test_a_project_without_results_and_a_wrong_preset_are_named(tmp_path):
    root = api.project.init(str(tmp_path / "p")).root
    for results in (api.project.figures, api.project.summary):
        with pytest.raises(InputError, match="no results yet"):
            results(root)
    with pytest.raises(InputError, match="no preset 'Quick', only quick, default, paper"):
        api.project.preset("Quick", root)


def test_dataframes_are_kept_in_the_project_and_read_as_their_files_are(small_demo, tmp_path):
    volcano = small_demo / "data/demo/inputs/volcano"
    tables = {name: pd.read_csv(volcano / f"{name}.csv") for name in ("catalogue", "stations")}
    inputs = {"waveforms": str(volcano / "waveforms"), "centre": (-20, -150), **tables}
    made = api.project.init(tmp_path / "p", ratings=RATINGS.set_index("event"), **inputs)
    project = type(made)(shutil.move(made.root, tmp_path / "moved"))
    stages.catalogue(project, "volcano")
    stages.run_stage(project, "ratings", "study")
    expected = CheckedCatalogue(small_demo / "data/sets/demo-volcano/catalogue")
    found = CheckedCatalogue.of(project, "volcano")
    pd.testing.assert_frame_equal(found.events, expected.events)
    pd.testing.assert_frame_equal(found.stations, expected.stations)
    ratings = CheckedRatings.of(project, "study").ratings().table
    assert ratings[["event", "LP"]].to_numpy().tolist() == [["007", -1], ["008", 0.5]]


def test_obspys_catalog_and_inventory_make_a_project(tmp_path):
    inventory = obspy.read_inventory()
    site = inventory[0][0]
    place = {"latitude": site.latitude, "longitude": site.longitude}
    catalog = obspy.Catalog([Event(origins=[Origin(time="2012-01-02", depth=3000, **place)])])
    (waveforms := tmp_path / "waveforms").mkdir()
    inputs = {"catalogue": catalog, "stations": inventory, "centre": tuple(place.values())}
    project = api.project.init(tmp_path / "p", waveforms=waveforms, **inputs)
    stages.catalogue(project, "volcano")
    found = CheckedCatalogue.of(project, "volcano")
    assert found.events["depth_km"].tolist() == [3] and site.code in set(found.stations["station"])


def test_a_refused_input_makes_nothing_and_no_file_is_replaced(tmp_path):
    with pytest.raises(InputError, match="no column for"):
        api.project.init(tmp_path / "p", ratings=RATINGS.drop(columns="event"))
    assert not (tmp_path / "p").exists()
    (own := tmp_path / "p/data/inputs/study/ratings.parquet").parent.mkdir(parents=True)
    own.write_text("mine")
    with pytest.raises(InputError, match="already has"):
        api.project.init(tmp_path / "p", ratings=RATINGS)
    assert own.read_text() == "mine" and not (tmp_path / "p/params.yaml").exists()

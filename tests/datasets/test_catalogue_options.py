"""How a project is told to read its catalogue."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from volclass.api.project import update
from volclass.cli.main import app
from volclass.core.errors import InputError
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.stages import catalogue

ROWS = "Evento;Fecha;Hora local;Tiefe;Clase\na;21/01/2020;20:00:00;3;LP\nb;22/01/2020;20:00:00;4;NA"


def init(tmp_path, *options):
    (tmp_path / "events.csv").write_text(ROWS)
    (tmp_path / "stations.csv").write_text("station,lat,lon\nAAA,-20,-150")
    (tmp_path / "waveforms").mkdir()
    inputs = {"catalogue": "events.csv", "stations": "stations.csv", "waveforms": "waveforms"}
    paths = [f"--{option}={tmp_path / name}" for option, name in inputs.items()]
    arguments = ["init", str(tmp_path / "p"), *paths, "--centre=-20,-150", *options]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    return tmp_path / "p", next(iter(Project(tmp_path / "p").params.catalogues))


def events(root, name):
    catalogue.run(project := Project(root), name)
    return pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")


def test_init_takes_columns_and_a_zone(tmp_path):
    options = ["--column=depth_km=Tiefe", "--column=label=Clase", "--timezone=America/Bogota"]
    root, name = init(tmp_path, *options)
    found = events(root, name)
    assert found["time"][0] == pd.Timestamp("2020-01-22 01:00Z")
    assert found[["event", "depth_km", "label"]].to_numpy().tolist() == [
        ["a", 3, "LP"],
        ["b", 4, ""],
    ]
    set_params(root, {("catalogues", name, "classes"): {"LP": "LP", "NA": "NA"}})
    assert list(events(root, name)["label"]) == ["LP", "NA"]


def test_init_refuses_a_column_that_the_file_lacks(tmp_path):
    with pytest.raises(InputError, match="no column for Depth"):
        init(tmp_path, "--column=depth_km=Depth")
    assert not (tmp_path / "p").exists()


def test_an_update_keeps_the_ids_that_ratings_are_filed_under(tmp_path):
    root, name = init(tmp_path, "--timezone=UTC")
    as_released = events(root, name).assign(event=["20200121T200000.000", "20200122T200000.000"])
    assert update(root) == []
    as_released.to_parquet(Project(root).set_dir(name, "catalogue") / "events.parquet")
    assert "columns.event" in update(root)[0]
    assert list(events(root, name)["event"]) == list(as_released["event"])

import pandas as pd

from volclass.core.files import folder_hash
from volclass.demo.particles import write_particles


def test_particles_are_seeded_and_described(tmp_path):
    for name in "ab":
        write_particles(tmp_path / name, 62, seed=3)
    assert folder_hash(tmp_path / "a") == folder_hash(tmp_path / "b")
    labels = pd.read_csv(tmp_path / "a/labels.csv")
    assert len(labels) == len(list(tmp_path.glob("a/*/*.png"))) == 62
    assert (labels["sample"].nunique(), labels["date"].nunique()) == (6, 6)
    assert labels["grain"].duplicated().any()
    assert (labels["file"].str.split("/").str[0] == labels["label"]).all()

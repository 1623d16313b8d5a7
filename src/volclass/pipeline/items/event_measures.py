"""The features of an earthquake data set's items, as a model takes them."""

from collections.abc import Sequence

import pandas as pd

from volclass.inference.card import STATION_TERMS_FILE
from volclass.pipeline.project import Project
from volclass.seismic.station_terms import combine_stations, estimate_station_terms


def training_features(
    project: Project, name: str, items: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, bytes]]:
    """The features of `items`, in order, and the files that a model of them must carry.

    Neither depends on any other item, so a new unlabelled event changes no model.
    """
    folder = project.set_dir(name, "features")
    if name in project.params.catalogues:
        by_channel = pd.read_parquet(folder / "by_channel.parquet")
        by_channel = by_channel[by_channel["event"].isin(items)].set_index(["event", "channel"])
        terms = estimate_station_terms(by_channel)
        features = combine_stations(by_channel, terms)
    else:
        features = pd.read_parquet(folder / "features.parquet").set_index("item")
        terms = features.iloc[:0].rename_axis("channel")
    return features.loc[items], {STATION_TERMS_FILE: terms.to_csv(lineterminator="\n").encode()}

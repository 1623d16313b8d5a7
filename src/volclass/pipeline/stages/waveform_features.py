"""Validate a folder of labelled event files, and measure each."""

from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.cache import measure_items
from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash
from volclass.core.labelled import find_labels_table, index_folder
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.expectations import validate
from volclass.pipeline.items.cache import item_cache
from volclass.pipeline.items.event_windows import set_inventory
from volclass.pipeline.project import Project
from volclass.seismic.event_features import measure_event
from volclass.seismic.event_files import ChannelNotes, EventReader, find_event_files
from volclass.seismic.features import FEATURE_NAMES


def run(project: Project, name: str) -> None:
    params = project.params.labelled_waveforms[name]
    source = project.input_path(params.path)
    items = _validated_index(project, source)
    inventory = set_inventory(project, name)
    reader = EventReader(params.window, inventory, notes=(notes := ChannelNotes()))

    def measure_file(item: str) -> np.ndarray:
        return measure_event(reader.cut(source / item), params.window)

    names, cache = items["item"].to_list(), item_cache(project, measure_file, params.window)
    listed = "" if inventory.stations is None else inventory.stations.to_csv()
    keys = items["content"] + content_hash(f"{params.channels}{listed}".encode())[:16]
    results = measure_items(measure_file, names, "Measuring events", keys.to_list(), cache)
    measured = dict(zip(names, results, strict=True))
    rows = {item: row for item, row in measured.items() if isinstance(row, np.ndarray)}
    left_out = [(item, str(error)) for item, error in measured.items() if item not in rows]
    features = pd.DataFrame(list(rows.values()), columns=list(FEATURE_NAMES), dtype=float)
    features.insert(0, "item", pd.Series(list(rows), dtype=str))
    folder = project.set_dir(name, "features")
    write_table(features, folder / "features.parquet")
    write_table(items[items["item"].isin(rows)], folder / "items.parquet")
    write_table(pd.DataFrame(left_out, columns=["item", "reason"]), folder / "left_out.csv")
    write_table(pd.DataFrame(columns=["channel", *FEATURE_NAMES]), folder / "station_terms.csv")
    say(f"{name}: {len(FEATURE_NAMES)} features of {len(rows):,} of {len(items):,} event files.")
    notes.tell()
    if left_out:
        say(f"Left out {': '.join(left_out[0])}")
        say(f"See {(folder / 'left_out.csv').relative_to(project.root)}.")


def _validated_index(project: Project, source: Path) -> pd.DataFrame:
    if not source.is_dir():
        raise InputError(f"{source} is not a folder of event files.")
    files = find_event_files([source])
    items = index_folder(source, [file.relative_to(source).as_posix() for file in files])
    items["content"] = pd.Series([file_hash(file) for file in files], dtype=str)
    labelled = items["label"].mask(items["label"] == "")
    checked = items.assign(labels_of_copies=labelled.groupby(items["content"]).transform("nunique"))
    places = [row or item for row, item in zip(items["row"], items["item"], strict=True)]
    validate(project, "waveforms", checked.set_axis(places), find_labels_table(source) or source)
    return items.drop(columns="row")

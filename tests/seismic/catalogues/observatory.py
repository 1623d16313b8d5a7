"""Synthetic events, in the files that an observatory's programs write."""

import warnings

from obspy.core import event as qml

from tests.seismic.signals import START

LABELS = ["LP", "VT", "LP", "r"]


def analysed(labels=LABELS, step_s=100):
    """Event n is 100 n s after the start, n km deep, with a P pick at AAA a second later."""
    events = []
    for number, label in enumerate(labels):
        time = START + step_s * number + 0.5
        stream = qml.WaveformStreamID("XX", "AAA", "", "HHZ")
        pick = qml.Pick(time=time + 1, waveform_id=stream, phase_hint="P", evaluation_mode="manual")
        arrivals = [qml.Arrival(pick_id=pick.resource_id, phase="P")]
        place = {"latitude": -20, "longitude": -150, "depth": 1000 * number}
        origin = qml.Origin(time=time, **place, arrivals=arrivals)
        size = qml.Magnitude(mag=1.5, magnitude_type="ML", origin_id=origin.resource_id)
        event = qml.Event(resource_id=f"smi:obs/e{number}", event_type="earthquake")
        event.picks, event.origins, event.magnitudes = [pick], [origin], [size]
        event.comments = [qml.Comment(text=f"VOLC MAIN {label}")] if label else []
        events.append(event)
    return qml.Catalog(events)


def write(catalog, path, form, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        catalog.write(str(path), form, **options)
    return path


def write_s_files(catalog, folder, waveform_files=None):
    """The database VOLC_ under `folder`, as SEISAN lays it out. Returns the files."""
    files = []
    for number, event in enumerate(catalog):
        time = event.origins[0].time
        name = time.strftime("REA/VOLC_/%Y/%m/%d-%H%M-%SL.S%Y%m")
        names = {"wavefiles": [waveform_files[number]]} if waveform_files else {}
        files.append(write(qml.Catalog([event]), folder / name, "NORDIC", **names))
    return files

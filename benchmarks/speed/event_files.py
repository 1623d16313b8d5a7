"""`seismic classify` on synthetic event files, beside an ObsPy script that gives only the index."""

import numpy as np
import obspy

from benchmarks.speed.measure import Row, Timing, command, cpu_time
from volclass.api.project import init
from volclass.demo.volcano import SITES, draw_source, seismogram
from volclass.pipeline.folder import Project
from volclass.pipeline.stages import run_stage

BASELINE = "ObsPy: pick, filter and FI"
PLAIN = """
import sys, pathlib, numpy as np, obspy
from obspy.signal.trigger import recursive_sta_lta
for file in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    for trace in obspy.read(file).detrend().taper(0.05):
        trace.filter("bandpass", freqmin=1, freqmax=25, zerophase=True).resample(50, window=None)
        onset = trace.stats.starttime + recursive_sta_lta(trace.data, 25, 400).argmax() / 50
        amplitudes = np.abs(np.fft.rfft(trace.trim(onset - 0.5, onset + 19.48).data, 1000))
        print(np.log10(amplitudes[100:401].mean() / amplitudes[20:100].mean()))
"""


def write_events(folder, count, character, seed):
    """A minute at each of the demo's three stations."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    for number in range(count):
        source, stream = draw_source(character or rng.random(), 0, 30, rng), obspy.Stream()
        for site in SITES:
            header = {"station": site.code, "channel": site.channel, "sampling_rate": site.rate_hz}
            stream += obspy.Trace(seismogram(source, site, 3, rng), header)
        stream.write(folder / f"{number}.mseed", "MSEED")
    return folder


def trained_models(scratch):
    for seed, (label, character) in enumerate({"VT": 0.1, "LP": 0.9}.items()):
        write_events(scratch / "labelled" / label, 30, character, seed)
    project = Project(init(scratch / "trained", labelled_waveforms=scratch / "labelled").root)
    for stage in ("features", "split"):
        run_stage(project, stage, "labelled")
    run_stage(project, "train", "labelled", "xgboost")
    run_stage(project, "train", "labelled", "linear")
    return {name: project.model_dir("labelled", name) for name in ("linear", "xgboost")}


def rows(inputs):
    scratch, models = inputs.scratch, trained_models(inputs.scratch)

    def ours(folder, model, repeats=1):
        arguments = ["seismic", "classify", folder, "--model", model, "-o", scratch / "labels.csv"]
        return command("volclass", *arguments, repeats=repeats, clock=cpu_time)

    def theirs(folder, repeats=1):
        return command("python", "-c", PLAIN, folder, repeats=repeats, clock=cpu_time)

    one = write_events(scratch / "one", 1, None, 2)
    cold, their_cold = {name: ours(one, model, 3) for name, model in models.items()}, theirs(one, 3)
    for name, timing in cold.items():
        work = f"`seismic classify` from cold, {name}, CPU time"
        yield Row(work, "One file", timing, BASELINE, their_cold, limit_s=1.5)

    def a_trace(timing, first, count):
        return Timing(timing.seconds - first.seconds, timing.peak_mb).scaled(
            1 / len(SITES) / (count - 1)
        )

    folders = {count: write_events(scratch / f"{count}", count, None, 3) for count in (200, 2000)}
    their_each = a_trace(theirs(folders[200]), their_cold, 200)
    for count, folder in folders.items():
        each = a_trace(ours(folder, models["xgboost"]), cold["xgboost"], count)
        work, baseline = "`seismic classify`, CPU time a further trace", f"{BASELINE}, on 200"
        yield Row(work, f"{count:,} files", each, baseline, their_each, limit_s=0.002)

"""The demo from nothing, by DVC and by the Prefect flow."""

import numpy as np
import obspy

from benchmarks.speed.measure import Row, command
from tests.ash.scans import compose_scan
from volclass.api.project import init
from volclass.ash.grains import decode_grain
from volclass.ash.pictures import encode_picture
from volclass.demo.volcano import SITES, draw_source, seismogram


def rows(inputs):
    by_dvc, by_flow = (init(inputs.scratch / name).root for name in ("by-dvc", "by-flow"))
    serial = command("dvc", "repro", folder=by_dvc)
    yield Row("`dvc repro`", "The demo", serial, limit_s=90)
    yield Row(
        "`dvc repro` with nothing to do",
        "The demo",
        command("dvc", "repro", folder=by_dvc),
        limit_s=3,
    )
    flow = command("volclass", "run", folder=by_flow)
    assert len({(root / "reports/metrics.json").read_text() for root in (by_dvc, by_flow)}) == 1
    yield Row(
        "`volclass run`", "The demo", flow, "`dvc repro`", serial, limit_s=serial.seconds + 20
    )
    yield Row(
        "`volclass run` with nothing to do", "The demo", command("volclass", "run", folder=by_flow)
    )
    yield from other_commands(by_dvc, inputs.scratch)


def other_commands(project, scratch):
    """With the demo's champions, from start to exit."""
    output, generated = ["-o", scratch / "out.csv"], project / "data/demo"
    grains = [decode_grain(file.read_bytes()) for file in sorted(generated.rglob("*.png"))[:64]]
    (scan := scratch / "scan.png").write_bytes(encode_picture(compose_scan(grains, "white", 0)[0]))
    rng, events = np.random.default_rng(0), scratch / "events"
    events.mkdir()
    for number in range(200):
        counts = seismogram(draw_source(rng.random(), 0, 30, rng), SITES[0], 0, rng)
        trace = obspy.Trace(counts, {"channel": "HHZ", "sampling_rate": 100})
        trace.write(events / f"{number}.mseed", "MSEED")
    for work, size, arguments in [
        ("ash segment", "A scan of 64", [scan, "-o", scratch / "grains"]),
        ("ash classify", "A scan of 64, to a page", [scan, *output, "--page", scratch / "a.html"]),
        ("seismic features", "200 events", [events, *output]),
        ("seismic classify", "200 events", [events, *output]),
        ("labels agreement", "The demo", [generated / "study/ratings.csv", *output]),
        ("survey round", "80 events", []),
        ("summary", "The demo", []),
    ]:
        yield Row(f"`{work}`", size, command("volclass", *work.split(), *arguments, folder=project))

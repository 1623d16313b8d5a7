"""The demo from nothing, by DVC and by the Prefect flow."""

from benchmarks.speed.measure import Row, command
from volclass.api.project import init


def rows(inputs):
    by_dvc, by_flow = (init(inputs.scratch / name).root for name in ("by-dvc", "by-flow"))
    serial = command("dvc", "repro", folder=by_dvc)
    yield Row("`dvc repro`", "The demo", serial, limit_s=150)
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

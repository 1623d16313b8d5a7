"""The download stages under DVC, against a service on loopback."""

import pandas as pd
from obspy.core.inventory import Inventory, Network

from tests.end_to_end.processes import run, stages_run
from tests.seismic.fdsn_server import FAR, NEAR, THEN, Service, quake, serving, station
from tests.seismic.signals import event_trace
from volclass.api.project import init
from volclass.pipeline.editing import set_params


def test_a_login_and_a_failure_each_make_the_download_stale(tmp_path):
    times = [THEN + 3600 * hour for hour in range(3)]
    service = Service(
        [quake(number, time) for number, time in enumerate(times)],
        Inventory([Network("NZ", [station(NEAR, 0.01), station(FAR, 0.03)])]),
        [event_trace(100, 21, 80, channel=c, start=t - 20) for c in (NEAR, FAR) for t in times],
    )
    service.is_restricted, service.login = lambda channel, start: channel == NEAR, ("ana", "s3cret")
    project = init(tmp_path / "p", example="ruapehu").root

    def repro():
        env = {"NETRC": str(tmp_path / "netrc")}
        log = run(project, "dvc", "repro", "download_waveforms", env=env)
        listing = pd.read_csv(project / "data/sets/ruapehu/fdsn/waveforms.csv")
        return log, listing["channel"].value_counts().to_dict()

    with serving(service) as url:
        kinds = ("events", "stations", "waveforms")
        set_params(project, {("downloads", kind, "ruapehu", "service"): url for kind in kinds})
        assert "geonet" not in (project / "params.yaml").read_text()
        log, held = repro()
        assert f"Skipped restricted windows: 3 of {NEAR}" in log and held == {FAR: 3}

        (tmp_path / "netrc").write_text("machine 127.0.0.1 login ana password s3cret\n")
        service.is_damaged = lambda channel, start: start > times[1]
        log, held = repro()
        assert stages_run(log) == {"download_waveforms"} and held == {FAR: 3, NEAR: 2}
        assert "s3cret" not in log

        service.is_damaged = lambda channel, start: False
        assert repro()[1] == {FAR: 3, NEAR: 3}
        log, held = repro()
        assert stages_run(log) == set() and held == {FAR: 3, NEAR: 3}

"""An FDSN service on loopback, with GeoNet's limits and replies."""

import io
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from obspy import Catalog, UTCDateTime, read

from tests.seismic.signals import encoded

MAX_LINES = 60
BOX = {"minlatitude", "maxlatitude", "minlongitude", "maxlongitude"}


class Service:
    def __init__(self, events=(), inventory=None, traces=(), max_events=10_000):
        self.events, self.inventory, self.max_events = events, inventory, max_events
        blocks = [encoded(trace) for trace in traces]
        records = [block[at : at + 512] for block in blocks for at in range(0, len(block), 512)]
        self.records = [(read(io.BytesIO(r), "MSEED", headonly=True)[0], r) for r in records]
        self.faults, self.served_lines, self.statuses = [], [], []

    def event(self, asked):
        assert set(asked) == BOX | {"starttime", "endtime"}
        start, end = UTCDateTime(asked["starttime"]), UTCDateTime(asked["endtime"])
        found = [
            event
            for event in self.events
            if start <= event.origins[0].time <= end and inside(event.origins[0], asked)
        ]
        if len(found) > self.max_events:
            return 413, b"result too large"
        return (200, written(Catalog(found), "QUAKEML")) if found else (204, b"")

    def station(self, asked):
        assert set(asked) == BOX | {"network", "channel", "level"}
        if not any(inside(station, asked) for station in self.inventory[0]):
            return 204, b""
        return 200, written(self.inventory, "STATIONXML")

    def dataselect(self, body):
        """Whole records that overlap a window, so a reply starts and ends outside it."""
        lines = body.splitlines()
        if len(lines) > MAX_LINES:
            return 413, b"too many lines"
        self.served_lines += lines
        reply = b""
        for *codes, start, end in (line.split(" ") for line in lines):
            assert len(codes) == 4 and all(codes)
            channel, start, end = ".".join(codes).replace("--", ""), *map(UTCDateTime, (start, end))
            for head, record in self.records:
                if head.id == channel and head.stats.starttime < end and head.stats.endtime > start:
                    reply += record
        return (200, reply) if reply else (204, b"")


def inside(place, box):
    return all(
        float(box[f"min{axis}"]) <= getattr(place, axis) <= float(box[f"max{axis}"])
        for axis in ("latitude", "longitude")
    )


def written(content, format):
    buffer = io.BytesIO()
    content.write(buffer, format)
    return buffer.getvalue()


@contextmanager
def serving(service):
    """The service's URL. Each of its `faults`, a status or "cut" or "page", spoils one reply."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            self.answer(*getattr(service, url.path.split("/")[2])(dict(parse_qsl(url.query))))

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(*service.dataselect(body.decode()))

        def answer(self, status, content):
            fault = service.faults.pop(0) if service.faults else None
            if fault == "page":
                status, content = 200, b"<html>Down for maintenance</html>"
            elif isinstance(fault, int):
                status, content = fault, b"not now"
            service.statuses.append(status)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:1024] if fault == "cut" else content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

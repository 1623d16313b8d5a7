"""An FDSN service on loopback, with GeoNet's limits and replies, and SeisComP's logins."""

import io
import threading
from contextlib import contextmanager
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from obspy import Catalog, UTCDateTime, read
from obspy.core.event import Event, Origin
from obspy.core.inventory import Channel, Station

from tests.seismic.signals import encoded

MAX_LINES = 60
BOX = {"minlatitude", "maxlatitude", "minlongitude", "maxlongitude"}
ERROR_TEXT = b"Error 500: Internal Server Error\nRequestError: send request failed\n"
TEXT_HEADER = (
    "#EventID | Time | Latitude | Longitude | Depth/km | Author | Catalog | Contributor | "
    "ContributorID | MagType | Magnitude | MagAuthor | EventLocationName | EventType"
)
REALM, NONCE = "FDSN", "5f1c"
SUMMIT = (-39.28, 175.56)
THEN = UTCDateTime(2015, 6, 1)
NEAR, FAR = "NZ.NEAR.11.HHZ", "NZ.FAR..EHZ"


def quake(number, time, place=SUMMIT):
    origin = Origin(time=time, latitude=place[0], longitude=place[1], depth=2000)
    return Event(resource_id=f"smi:nz.org.geonet/2015p{number:03}", origins=[origin])


def station(channel, north_deg):
    _, code, location, stream = channel.split(".")
    place = SUMMIT[0] + north_deg, SUMMIT[1], 2000
    return Station(code, *place, [Channel(stream, location, *place, 0, start_date=THEN - 1e8)])


class Service:
    def __init__(self, events=(), inventory=None, traces=(), max_events=10_000):
        self.events, self.inventory, self.max_events = events, inventory, max_events
        blocks = [encoded(trace) for trace in traces]
        records = [block[at : at + 512] for block in blocks for at in range(0, len(block), 512)]
        self.records = [(read(io.BytesIO(r), "MSEED", headonly=True)[0], r) for r in records]
        self.faults, self.served_lines, self.statuses, self.authorizations = [], [], [], []
        # What it answers to includearrivals: GeoNet 400, the USGS 501. With 200 it needs asking.
        self.arrivals_status = 400
        # The types that only the text format has, by the event's id.
        self.own_types = {}
        # Some services refuse a request with a restricted window, and some leave the window out.
        self.is_restricted, self.refuses = lambda channel, start: False, True
        self.login = None
        # A window whose file cannot be read, so that the reply stops there.
        self.is_damaged = lambda channel, start: False
        self.moved = None

    def event(self, asked):
        as_text = asked.pop("format", "xml") == "text"
        with_arrivals = asked.pop("includearrivals", "false") == "true"
        if with_arrivals and self.arrivals_status != 200:
            return self.arrivals_status, b'"includearrivals" is not supported'
        assert set(asked) == BOX | {"starttime", "endtime"}
        start, end = UTCDateTime(asked["starttime"]), UTCDateTime(asked["endtime"])
        found = [
            event
            for event in self.events
            if start <= event.origins[0].time <= end and inside(event.origins[0], asked)
        ]
        if len(found) > self.max_events:
            return 413, b"result too large"
        if not found:
            return 204, b""
        if as_text:
            return 200, "\n".join([TEXT_HEADER, *map(self.text_row, found), ""]).encode()
        if self.arrivals_status == 200 and not with_arrivals:
            found = [event.copy() for event in found]
            for event in found:
                event.picks, event.origins[0].arrivals = [], []
        return 200, written(Catalog(found), "QUAKEML")

    def text_row(self, event):
        name, origin = event.resource_id.id.rpartition("/")[2], event.origins[0]
        place = f"{origin.latitude:.3f}|{origin.longitude:.3f}|{origin.depth / 1000:.1f}"
        kind = self.own_types.get(name, event.event_type or "unknown")
        time = origin.time.strftime("%Y-%m-%dT%H:%M:%S")
        return f"{name}|{time}|{place}|GNS|GNS|GNS|{name}|M|1.0|GNS|10 km north of Ohakune|{kind}"

    def station(self, asked):
        assert set(asked) == BOX | {"network", "channel", "level"}
        if not any(inside(station, asked) for station in self.inventory[0]):
            return 204, b""
        return 200, written(self.inventory, "STATIONXML")

    def dataselect(self, body, logged_in):
        """Whole records that overlap a window, so a reply starts and ends outside it."""
        lines = body.splitlines()
        if len(lines) > MAX_LINES:
            return 413, b"too many lines"
        windows = []
        for *codes, start, end in (line.split(" ") for line in lines):
            assert len(codes) == 4 and all(codes)
            windows.append((".".join(codes).replace("--", ""), *map(UTCDateTime, (start, end))))
        allowed = [one for one in windows if logged_in or not self.is_restricted(*one[:2])]
        if self.refuses and allowed != windows:
            return 403, b"Error 403: Forbidden\n\naccess denied"
        self.served_lines += lines
        reply = b""
        for channel, start, end in allowed:
            if self.is_damaged(channel, start):
                return (200, reply + ERROR_TEXT) if reply else (503, ERROR_TEXT)
            for head, record in self.records:
                if head.id == channel and head.stats.starttime < end and head.stats.endtime > start:
                    reply += record
        return (200, reply) if reply else (204, b"")

    def accepts(self, authorization):
        """HTTP digest authentication of a POST, as in RFC 2617."""
        if not authorization.startswith("Digest "):
            return False
        sent = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
        user, password = self.login
        secret, target = digest(user, REALM, password), digest("POST", sent["uri"])
        return sent["response"] == digest(secret, NONCE, sent["nc"], sent["cnonce"], "auth", target)


def digest(*parts):
    return md5(":".join(parts).encode()).hexdigest()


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
    """The service's URL. Each of its `faults` spoils one reply.

    A fault is a status, "cut" for a lost connection, "page" for HTML, or a count of bytes and
    what follows them in a reply that otherwise ends as it should.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.is_redirected():
                url = urlsplit(self.path)
                kind, asked = url.path.split("/")[-3], dict(parse_qsl(url.query))
                bad = kind == "dataselect"
                self.answer(*(400, b"no parameters") if bad else getattr(service, kind)(asked))

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.is_redirected():
                return
            logs_in = self.path.endswith("/queryauth")
            if logs_in and not service.login:
                self.answer(404, b"not found")
            elif logs_in and not service.accepts(self.headers.get("Authorization", "")):
                challenge = f'Digest realm="{REALM}", nonce="{NONCE}", qop="auth"'
                self.answer(401, b"Unauthorized", {"WWW-Authenticate": challenge})
            else:
                self.answer(*service.dataselect(body.decode(), logs_in))

        def is_redirected(self):
            service.authorizations += self.headers.get_all("Authorization", [])
            if redirected := service.moved and self.path.startswith("/fdsnws"):
                status, place = service.moved
                self.answer(status, b"", {"Location": place + self.path})
            return redirected

        def answer(self, status, content, headers=None):
            fault = service.faults.pop(0) if service.faults else None
            if fault == "page":
                status, content = 200, b"<html>Down for maintenance</html>"
            elif isinstance(fault, int):
                status, content = fault, b"not now"
            elif isinstance(fault, tuple):
                content = content[: fault[0]] + fault[1]
            service.statuses.append(status)
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content[:1024] if fault == "cut" else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

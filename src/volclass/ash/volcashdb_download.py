"""VolcAshDB's particles as a labelled folder, fetched within the site's limits."""

import json
import logging
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import pandas as pd
import requests

from volclass.ash.pictures import MAX_GRAIN_PIXELS, check_header, is_rate_limit_reply
from volclass.ash.sources import PICTURE_SUFFIXES, tell_problems
from volclass.ash.volcashdb import CLASSES, calendar_dates, describe_names, percentage_labels
from volclass.core.errors import InputError
from volclass.core.files import (
    content_hash,
    find_files,
    read_json,
    replacing,
    write_json,
    write_text,
)
from volclass.core.labelled import SHARE_HEADING, find_labels_table
from volclass.core.output import write_table
from volclass.core.progress import progress
from volclass.core.tables import read_table

log = logging.getLogger(__name__)

_SITE = "https://volcashdb.ipgp.fr"
_TIMEOUT_S = 60
_ATTEMPTS = 5
_MAX_REPLY_BYTES = 2**27
_Record = dict[str, Any]
_STATE = ".download"
_LISTED = f"{_STATE}/listed.txt"
_PAGE_SIZE = 1000
_MOST_PAGES = 500
_SAFE_NAME = re.compile(r"\w[\w .,()+=-]{0,200}")
_CREDIT = """\
These pictures and labels are from VolcAshDB, {site}, by Damià Benet and colleagues.

They are licensed under CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/) and the
ODbL 1.0 (https://opendatacommons.org/licenses/odbl/1-0/), and also under the French Open
Licence 2.0. Credit VolcAshDB, and keep this notice with any copy or database made from them.

volclass wrote labels.csv from the site's records, and renamed its four classes.
"""


def download_particles(
    folder: Path,
    site: str | None,
    wanted: Mapping[str, str | None],
    limit: int | None,
    sleep: Callable[[float], None] = time.sleep,
) -> pd.DataFrame:
    """Fetch what `folder` lacks, and give the rows of its `labels.csv`."""
    site = (site or _SITE).rstrip("/").removesuffix("/api")
    if not site.startswith(("http://", "https://")):
        raise InputError(f"The site's address must begin with https://, unlike {site!r}.")
    # The site reads these as regular expressions.
    filters = {key: re.sub(r"([^\w -])", r"\\\1", text) for key, text in wanted.items() if text}
    state = folder / _STATE
    if not state.exists() and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Choose a new folder for the download.")
    state.mkdir(parents=True, exist_ok=True)
    api = Route(f"{site}/api", 20, 300, sleep)
    particles = _listing(api, "particles", filters, state, limit)[:limit]
    if not particles:
        raise InputError(f"{site} has no particles that match.")
    table = _labels(particles, *(_listing(api, kind, {}, state) for kind in ("samples", "afes")))
    if not (folder / "LICENCE.txt").exists():
        write_text(_CREDIT.format(site=site), folder / "LICENCE.txt")
    if names := _own_rows(folder)[1]:  # A row that the user has deleted stays out.
        table = table[~table["file"].isin(_listed_before(folder) - names)]
    missing = _missing(table["file"], folder)
    try:
        images = Route(f"{site}/images/particles", 500, 900, sleep)
        problems = {
            file: _fetch(images, file, missing[file]) for file in progress(missing, "Downloading")
        }
    finally:  # Even a part of the download is a data set.
        table = _write_labels(table, folder)
    tell_problems({file: problem for file, problem in problems.items() if problem}, len(table))
    for page in state.glob("*.json"):  # The next run should see what the site has added.
        page.unlink()
    return table


@dataclass
class Route:
    """Part of the site, which allows so many `calls` in any `window_s`."""

    url: str
    calls: int
    window_s: float
    sleep: Callable[[float], None]
    _sent: deque[float] = field(default_factory=deque)

    def get(self, path: str, query: dict[str, str | int] | None = None) -> bytes | None:
        """The reply's body, or None for 404. Waits out a 429, and retries a fault in passing."""
        url = f"{self.url}/{path}"
        # urllib3's Retry cannot see a 429 sent as a success, nor count its retries as `calls`.
        for attempt in range(_ATTEMPTS):
            self._take_turn()
            try:
                with requests.get(url, query, timeout=_TIMEOUT_S, stream=True) as reply:
                    if reply.status_code == 404:
                        return None
                    if reply.ok and not is_rate_limit_reply(body := _body(reply)):
                        return body
                    # A proxy or mirror can pass on the text of a 429 as a success.
                    status = 429 if reply.ok else reply.status_code
                    asked = reply.headers.get("Retry-After", "")
                    problem, wait_s = f"HTTP {status}", self._wait_s(status, asked, attempt)
            except requests.RequestException as error:
                problem, wait_s = type(error).__name__, 2**attempt / 2
            if wait_s is None or attempt == _ATTEMPTS - 1:
                break
            self._pause(wait_s, problem)
        raise InputError(f"{url} failed ({problem}). Run the same command again to resume.")

    def _wait_s(self, status: int, asked: str, attempt: int) -> float | None:
        if status == 429:
            return min(float(asked), 3600) if asked.isdecimal() else self.window_s
        return 2**attempt / 2 if status >= 500 else None

    def _take_turn(self) -> None:
        if len(self._sent) == self.calls:
            wait_s = self._sent.popleft() + self.window_s + 1 - time.monotonic()
            self._pause(max(0, wait_s), "the site's rate limit")
        self._sent.append(time.monotonic())

    def _pause(self, seconds: float, cause: str) -> None:
        if seconds > 10:
            log.warning(f"Waiting {seconds:.0f} s ({cause}). You can stop, and resume later.")
        self.sleep(seconds)


def _body(reply: requests.Response) -> bytes:
    body = bytearray()
    for chunk in reply.iter_content(2**16):
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            raise InputError(f"{reply.url} sent over {_MAX_REPLY_BYTES >> 20} MB, the limit.")
    return bytes(body)


def _listing(
    api: Route, kind: str, filters: Mapping[str, str], state: Path, limit: int | None = None
) -> list[_Record]:
    """Every record of a kind. Pages are kept, so that a resumed run does not ask for them again."""
    records: list[_Record] = []
    for page in range(1, _MOST_PAGES + 1):
        query: dict[str, str | int] = {**filters, "limit": _PAGE_SIZE, "page": page}
        kept = state / f"{content_hash(f'{api.url}/{kind}{query}'.encode())[:16]}.json"
        reply = read_json(kept) if kept.exists() else _parsed(api.get(kind, query), api.url)
        write_json(reply, kept)
        records += reply["data"]
        if not reply["more"] or (limit and len(records) >= limit):
            break
    return records


def _parsed(body: bytes | None, url: str) -> dict[str, Any]:
    try:
        reply = json.loads(body or "[]")  # A page past the last is a 404.
        if isinstance(reply, list):
            reply = {"data": reply}
        more = reply.get("pagination", {}).get("hasNext", False)
        return {"data": [dict(record) for record in reply["data"]], "more": bool(more)}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{url} did not answer as VolcAshDB does.") from None


def _labels(
    particles: list[_Record], samples: list[_Record], events: list[_Record]
) -> pd.DataFrame:
    event_codes = {sample.get("sample_code"): sample.get("afe_code") for sample in samples}
    by_code = {event.get("afe_code"): event for event in events}
    rows = []
    for particle in particles:
        event = by_code.get(event_codes.get(particle.get("sample_code")), {})
        rows.append(
            {
                "file": unquote(urlsplit(str(particle.get("imgURL"))).path.rpartition("/")[2]),
                "sample": particle.get("sample_code"),
                "volcano": particle.get("volc_name"),
                "subtype": particle.get("sub_type"),
                "eruptive_style": event.get("eruptive_style"),
                "date": event.get("afe_date"),
            }
        )
    table = pd.DataFrame(rows, dtype=str)
    shares = pd.DataFrame([one.get("main_type") or {} for one in particles], columns=list(CLASSES))
    table = table.join(percentage_labels(shares.apply(pd.to_numeric, errors="coerce")))
    table = table.rename(columns={name: SHARE_HEADING + name for name in CLASSES.values()})
    table = table.assign(date=calendar_dates(table["date"])).drop_duplicates("file")
    table = table.set_index("file").combine_first(describe_names(list(table["file"])))
    return table.rename_axis("file").reset_index()


def _fetch(images: Route, file: str, path: Path) -> str:
    """Save one picture, or say why not. Only its name is taken from the record, never its host."""
    if not (_SAFE_NAME.fullmatch(file) and file.lower().endswith(PICTURE_SUFFIXES)):
        return "The name is not a plain picture file's."
    if (content := images.get(quote(file))) is None:
        return "The site has no such picture."
    try:
        check_header(content, MAX_GRAIN_PIXELS)
    except InputError as error:
        return str(error)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return ""


def _pictures(folder: Path) -> dict[str, Path]:
    """By name, wherever the user has sorted them."""
    return {file.name: file for file in find_files([folder], PICTURE_SUFFIXES)}


def _missing(files: Iterable[str], folder: Path) -> dict[str, Path]:
    """Where to save each picture that is absent, or that is a 429's text in its place."""
    present = _pictures(folder)
    replies = {file for file in files if file in present and is_rate_limit_reply(present[file])}
    if replies:
        log.warning(
            f"{len(replies)} files hold “Too many requests” (HTTP 429), and are fetched again."
        )
    wanted = [file for file in files if file in replies or file not in present]
    return {file: present.get(file, folder / file) for file in wanted}


def _own_rows(folder: Path) -> tuple[pd.DataFrame, set[str]]:
    """The folder's table as the user left it, and the names of the files in it."""
    if (path := find_labels_table(folder)) is None:
        return pd.DataFrame({"file": []}, dtype=str), set()
    rows = read_table(path, {"file": [], "label": ["class"]}, ["file"]).cells
    return rows, {PureWindowsPath(file).name for file in rows["file"]}


def _listed_before(folder: Path) -> set[str]:
    file = folder / _LISTED
    return set(file.read_text("utf-8").splitlines()) if file.exists() else set()


def _write_labels(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Add rows for the new pictures. Those that are there stay, with the user's corrections."""
    (rows, names), pictures = _own_rows(folder), _pictures(folder)
    new = table[table["file"].isin(pictures) & ~table["file"].isin(names)]
    # A label in the table would override the class folder that the user has put a picture in.
    new = new[[pictures[file].parent == folder for file in new["file"]]] if len(new) else new
    rows = pd.concat([rows, new], ignore_index=True)
    path = find_labels_table(folder) or folder / "labels.csv"
    if len(new) or not path.exists():
        if path.suffix.lower() != ".csv":  # Only a CSV can be written again with nothing lost.
            path.rename(kept := path.with_name(f"labels-before-{len(rows)}{path.suffix}"))
            log.warning(
                f"{path.name} is now {kept.name}. Its rows and the new ones are in labels.csv."
            )
        write_table(rows, path.with_suffix(".csv"))
    write_text("\n".join(sorted({*_listed_before(folder), *names, *new["file"]})), folder / _LISTED)
    return rows

"""A table of events or stations, and which of its headings means what."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import lru_cache
from pathlib import Path

import pandas as pd

from volclass.core.cells import CellError, parse_numbers
from volclass.core.clocks import AMBIGUOUS_ZONES, ZONE_HOURS, fixed_zone, plain, squashed
from volclass.core.errors import InputError
from volclass.core.tables import MissingColumnError, Required, Table, TableSource, read_table
from volclass.seismic.catalogues.classes import CLASS_NAME

# Patterns match a heading's letters and digits, without its brackets or its time zone.
_OF = "(?:de|del|dela|dell|della|di|du|do|da|d|of)?"
_EVENT = (
    "(?:event|evento|evenement|evt|ev|sismo|seisme|terremoto|gempa|kejadian|(?:earth)?quake|eq)"
)
_ORIGIN = "(?:origin|origen|origine|origem|ocurrencia|inicio|inizio|debut)"
_SOURCE = "(?:(?:epi|hypo|hipo|ipo)cent(?:er|re|ro|ral|rale)|event|origin|focal|pref|preferred)?"
_DAY = "(?:date|fecha|data|tanggal|tgl|dags|dagsetning)"
_HOUR = "(?:time|hora|horario|ora|orario|heure|jam|pukul|waktu|tiempo|tempo|temps|timi)"
_OF_EVENT = f"(?:{_OF}(?:{_ORIGIN}|{_EVENT}))?"
_LAYOUT = "(?:iso(?:8601)?|[yamdjgbthns]{4,})?"
_DEGREES = "(?:dd|deg|degrees?|grados?|gradi|graus?|degres?|derajat|dec|decimale?s?|wgs84)*"
_DEPTH = "(?:depth|dep|prof|profund|profundidade?|profondita|profondeur|kedalaman|kdlmn|dypi|evdp)"
_METRES = "(?:m|mts?|meters?|metres?|metros|metri)"
_KM = "(?:kms?|kilomet(?:ers?|res?|ros|ri))"
_BELOW_SEA = "(?:bsl|bnm|belowsealevel)?"
_HEIGHT = f"(?:en|in|em)?(?P<unit>{_KM}|{_METRES})?(?:am?sl|snm|slm|dpl)?"
_STATION = "(?:station|sta|estacion|stazione|estacao|stasiun)"
_MAGNITUDE = "(?:magnitude|magnitudo|magnitud|magn|mag|staerd)"
_SCALES = ["mlnz20", "ml", "mlv", "mw", "md", "m", "mblg", "mlw", "mlh", "mlr", "mb", "mc", "mww"]
_ID = "(?:id|code|codigo|codice|kode|identificador|identifiant|identificativo)"
_TYPE = "(?:type|tipo|tipologia|tipe|jenis)"
_MEANINGS = {
    "event": [
        *("event", "eventid", "publicid", "id", "evid", "eventname", "eventnumber"),
        f"{_ID}{_OF}{_EVENT}|{_EVENT}{_ID}|unid",
        "evento|evenement|identificador|identifiant|identificativo",
    ],
    "time": [
        *("time", "origintime", "datetime", f"time{_LAYOUT}", "ot", "otime", "timestamp"),
        *("eventtime", "onsettime", "onset", "triggertime", "ontime", "starttime", "origin"),
        f"(?:{_ORIGIN}|{_EVENT})?{_DAY}(?:y|e|et|and|dan)?{_HOUR}{_OF_EVENT}{_LAYOUT}",
        f"{_HOUR}{_OF_EVENT}{_LAYOUT}|(?:origin)?hour",
        "start|begin|inicio|inizio|debut|mulai",
    ],
    "date": ["date", f"(?:{_ORIGIN}|{_EVENT})?{_DAY}{_OF_EVENT}{_LAYOUT}"],
    "year": ["(?:origin)?year|yr|yyyy|ano|anio|anno|annee|tahun|thn"],
    "month": ["(?:origin)?month|mon|mo|mes|mese|mois|bulan|bln"],
    "day": ["(?:origin)?day|dy|dd|dia|giorno|jour|hari"],
    "hour": ["(?:origin)?hour|hr|hh"],
    "minute": ["(?:origin)?minutes?|min|mi|mn|minutos?|minuti|menit"],
    "second": ["(?:origin)?seconds?|sec|ss|seg|segundos?|second[oie]|secondes|detik"],
    "zone": [
        "timezone|zonahoraria|husohorario|fuso(?:h?orario)|fuseauhoraire|zonawaktu|(?:utc|gmt)offset"
    ],
    "half_of_day": ["ampm"],
    "latitude": [
        "latitude",
        f"{_SOURCE}(?:lat|latitude?|latitudine|(?:garis)?lintang|breidd|evla){_DEGREES}"
        "(?P<side>[ns]|north|south|nord|norte|sur|sud|sul|lu|ls|ns)?",
    ],
    "longitude": [
        "longitude",
        f"{_SOURCE}(?:lon|long|lng|longitude?|longitudine|(?:garis)?bujur|lengd|evlo){_DEGREES}"
        "(?P<side>[ewo]|east|west|este?|oeste|ouest|ovest|bt|bb|ew)?",
    ],
    "position": ["lat(?:itude?)?lon(?:g|gitude?)?"],
    "north_south": ["ns"],
    "east_west": ["ew|we|eo"],
    "depth": [
        "depthkm",
        f"{_SOURCE}{_DEPTH}{_SOURCE}(?:en|in|em)?(?P<unit>{_KM}|{_METRES})?{_BELOW_SEA}",
        f"z(?P<unit>{_KM}|{_METRES})?",
    ],
    "magnitude": [
        *("magnitude", "mag", f"(?:pref|preferred|event)?{_MAGNITUDE}(?:value|preferida)?"),
        *(f"{scale}{_MAGNITUDE}?|{_MAGNITUDE}{scale}" for scale in _SCALES),
        f"(?:local|duration|coda|moment|richter){_MAGNITUDE}",
        f"{_MAGNITUDE}{_OF}(?:locale?|lokal|duracion|durata|duree|duracao|durasi|moment?o?|richter"
        "|ms|sr)",
    ],
    "type": [f"{_EVENT}{_TYPE}|{_TYPE}{_OF}{_EVENT}|etype", _TYPE],
    "status": ["(?:evaluation|event|origin)status", "status|estatus|estado|stato|statut"],
    "p_picks": ["ppicks"],
    "label": [CLASS_NAME],
    # In a table of stations.
    "network": ["network", "net|networkcode|red|rete|reseau|rede|jaringan"],
    "station": [
        "station",
        "sta",
        f"{_STATION}{_ID}|{_ID}{_OF}{_STATION}",
        "code",
        "name",
        _STATION,
    ],
    "location": ["location", "loc|locationcode"],
    "channel": ["channel", "chan?|channelcode|canale?|kanal"],
    "stla": [f"stla{_DEGREES}n?"],
    "stlo": [f"stlo{_DEGREES}e?"],
    "elevation": [
        f"(?:elevation|elev|elevacion|elevacao|elevasi|stel){_HEIGHT}",
        f"(?:altitude?|alt|quota|ketinggian){_HEIGHT}",
        f"(?:height|altura){_HEIGHT}",
    ],
    "start": ["start(?:time)?", f"(?:start|on)date|(?:{_DAY}{_OF})?(?:inicio|inizio|debut|mulai)"],
    "end": ["end(?:time)?", f"(?:end|off)date|(?:{_DAY}{_OF})?(?:fine?|fim|selesai)"],
    "dip": ["dip"],
    "units": ["units", "(?:scale|input)units"],
    "sensitivity": ["sensitivity", "scale"],
    "sensitivity_hz": ["sensitivityhz", "scalefreq(?:uency)?"],
    "zeros": ["zeros"],
    "poles": ["poles"],
}
_BRACKETS = re.compile(r"[(\[{]([^)\]}]*)[)\]}]?")
_ABOUT_ANOTHER = r"\b(?:err|unc|inc[ez]|std|sigma|typ|tip|auth|source|count|fix|rms)|±|\+/?-"
# Lengths that are not metric, or are counted the other way.
_UNREADABLE = {
    "depth": r"\b(?:a\.?s\.?l|m?\.?s\.?n\.?m|s\.?l\.?m|m?dpl|above|mi|miles|ft|feet)\b",
    "elevation": r"\b(?:m?b\.?s\.?l|m?bnm|below|mi|miles|ft|feet|pies)\b",
}
_SIDES = r"\b(?:[nsewo]|north|south|east|west|oeste|ouest|ovest|su[rdl]|l[us]|b[bt])\b"
_SOUTH_OR_WEST = re.compile("s|south|su[rdl]|ls|[wo]|west|oeste|ouest|ovest|bb")
_ZONE = re.compile(
    r"(?:utc?|gmt|tu) ?[+-] ?\d\d?(?:[:.,]?\d\d|[.,]5)?|utc|gmt"
    rf"|\b(?:{'|'.join(ZONE_HOURS).lower()})\b|\bt\.u\b|\buniversa?e?l\w*"
)
_LOCAL = re.compile(
    rf"locale?|lokal|setempat|italiana|\b(?:lt|hl|hlv|{'|'.join(AMBIGUOUS_ZONES).lower()})\b"
)
_LAYOUT_NOTE = re.compile(
    r"(?:[yamdjgbthns]+[ :/.,-]+)+[yamdjgbthnsf]+|[yamdjghs]{6,}|s?|iso ?(?:8601)?"
    r"|(?:24|12)[ -]?(?:h|hrs?|hours?)|am/pm|\*+"
)
_DAY_FIRST_WORDS = "fecha|data|tanggal|tgl|dags|hora|ora$|heure|jam|waktu|tempo|tiempo|timi"
# The reader numbers a repeated heading.
_COPY = re.compile(r"(?<=.)#\d+$")
_TOTAL = re.compile(r"(?i)(?:grand )?(?:total[ei]?s?|jumlah)(?: [a-z]+)?:?")
_DATE = re.compile(r"\s*\d{1,4}[-/.]\d\d?[-/.]\d")


@dataclass(frozen=True)
class Heading:
    """A heading as the file spells it, and what its words and brackets say of the cells."""

    text: str

    @property
    def notes(self) -> str:
        return " ".join(_BRACKETS.findall(_words(self.text)))

    def unit(self, column: str) -> str:
        """The "km" or "m" of a depth or an elevation, if it gives one."""
        words = f"{self.notes} {self._suffix(column, 'unit')}"
        if re.search(rf"\b{_KM}\b", words):
            return "km"
        return "m" if re.search(rf"\b{_METRES}(?:\b|b)", words) else ""

    def is_south_or_west(self, column: str) -> bool:
        sides = set(re.findall(_SIDES, f"{self.notes} {self._suffix(column, 'side')}"))
        signed = re.search(r"[+-]|negat|posit", self.notes)
        return bool(sides) and all(map(_SOUTH_OR_WEST.fullmatch, sides)) and not signed

    @property
    def zone(self) -> tzinfo | None:
        found = _ZONE.search(words := _words(self.text))
        # Such as "local (UTC = local + 5)".
        if found and found[0] in ("utc", "gmt") and _LOCAL.search(words):
            return None
        return found and (fixed_zone(found[0]) or fixed_zone("UTC"))

    @property
    def is_local(self) -> bool:
        """Whether it speaks of a clock that is not UTC, without saying how far off that is."""
        unexplained = not _LAYOUT_NOTE.fullmatch(self.notes.strip())
        return not self.zone and (unexplained or bool(_LOCAL.search(_words(self.text))))

    @property
    def day_first(self) -> bool | None:
        """From a layout such as dd/mm/yyyy."""
        words = _words(self.text)
        if re.search(r"mm\W?(?:dd|jj|gg)|\bm\W[djg]\b", words):
            return False
        return bool(re.search(r"(?:dd|jj|gg)\W?mm|\b[djg]\Wm\b", words)) or None

    @property
    def year_first(self) -> bool:
        return bool(re.search(r"\b(?:yy|aa)\W?mm\W?(?:dd|jj|gg)", _words(self.text)))

    @property
    def in_day_first_language(self) -> bool:
        return bool(re.search(_DAY_FIRST_WORDS, _key(self.text, "time")))

    def _suffix(self, column: str, group: str) -> str:
        _, match = _match(self.text, column) or (0, None)
        return (match and match.groupdict().get(group)) or ""


@dataclass(frozen=True)
class CatalogueTable:
    """Cells under the file's own headings. `mapped` overrules what those seem to mean."""

    table: Table
    mapped: Mapping[str, str] = field(default_factory=dict)
    """A heading for some of our columns; "" says that the file has none."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about how it was read."""

    def candidates(self, column: str) -> list[Heading]:
        if column in self.mapped:
            return [Heading(self.mapped[column])] if self.mapped[column] else []
        taken = {heading for name, heading in self.mapped.items() if name != "label"}
        names = map(str, self.table.cells)
        return headings_for(column, [n for n in names if n not in taken and not _COPY.search(n)])

    def heading(self, column: str) -> Heading | None:
        return next(iter(self.candidates(column)), None)

    def cells(self, heading: Heading) -> pd.Series:
        """A column, unless another with the same heading disagrees with it."""
        cells = self.table.cells[heading.text]
        if not all(self.table.cells[twin].equals(cells) for twin in self._twins(heading)):
            raise InputError(f"{self.table.path}: two columns are headed {heading.text}.")
        return cells

    def note_choice(self, column: str, chosen: Heading, found: Sequence[Heading]) -> None:
        others = [other.text for other in found if other != chosen] + self._twins(chosen)
        if others:
            self.notes.append(
                f"{column} is from {chosen.text}, not {', '.join(dict.fromkeys(others))}. "
                f"Choose with {how_to_name(column)}."
            )

    def text(self, column: str) -> pd.Series:
        """One of our columns; empty cells if the file lacks it."""
        if heading := self.heading(column):
            return self.cells(heading)
        return pd.Series("", index=self.table.cells.index, dtype=str)

    def numbers(self, heading: Heading, cells: pd.Series) -> pd.Series:
        try:
            return parse_numbers(cells, self.table.decimal_comma)
        except CellError as error:
            raise self.table.error(error.row, f"{heading.text} {error}") from None

    def _twins(self, heading: Heading) -> list[str]:
        names = [str(name) for name in self.table.cells if name != heading.text]
        return [name for name in names if _COPY.sub("", name).casefold() == heading.text.casefold()]


def own_table(path: Path, cells: pd.DataFrame) -> CatalogueTable:
    """Cells that are under our own names already, numbered from 1."""
    names = {str(name): str(name) for name in cells}
    return CatalogueTable(Table(path, cells.set_axis(range(1, len(cells) + 1)), names), names)


def how_to_name(column: str) -> str:
    return f"--column {column}=HEADING, or under `columns` in params.yaml"


def read_catalogue_table(source: TableSource, columns: Mapping[str, str]) -> CatalogueTable:
    def lacks(row: Sequence[str]) -> list[str]:
        missing = [name for name in columns.values() if name and not _spelled(name, row)]
        timed = columns.get("time") or columns.get("date")
        has_time = any(headings_for(unit, row) for unit in ("time", "date", "year"))
        # A line such as "Date:, 2024-03-20" may stand above the header.
        if not timed and (any(map(_DATE.match, row)) or not has_time):
            missing.append("time")
        return missing

    try:
        return read_headed_table(source, lacks, columns)
    except MissingColumnError as error:
        cure = f"Head one `time`, or name it as {how_to_name('time')}."
        raise InputError(f"{error} {cure}") from None


def read_headed_table(
    source: TableSource, required: Required, columns: Mapping[str, str]
) -> CatalogueTable:
    """Without its remarks and total, and with a row of units joined to the headings."""
    table = read_table(source, {}, required, number_repeats=True)
    cells = _without_remarks(table.cells)
    units = _units_row(cells)
    names = {name: f"{name} ({units[name]})" if units.get(name) else name for name in list(cells)}
    cells = cells.iloc[1 if units else 0 :].rename(columns=names)
    mapped = {column: name and names[_spelled(name, [*names])] for column, name in columns.items()}
    return CatalogueTable(replace(table, cells=cells), mapped)


def _units_row(cells: pd.DataFrame) -> dict[Hashable, str]:
    """The first row, if it gives each column's unit in place of a value."""
    row: dict[Hashable, str] = cells.iloc[0].to_dict() if len(cells) else {}
    words = {squashed(cell) for cell in row.values()}
    has_units = words & {"km", "m", "deg", "degrees", "grados", "utc"}
    return row if has_units and not any(word[:1].isdigit() for word in words) else {}


def _spelled(wanted: str, headings: Sequence[str]) -> str:
    """The heading that a user means, who may leave out its accents and punctuation."""
    alike = (heading for heading in headings if squashed(heading) == squashed(wanted) != "")
    return wanted if wanted in headings else next(alike, "")


def _without_remarks(cells: pd.DataFrame) -> pd.DataFrame:
    """Without comments, rules, a total, and the prose that some agencies put below the table."""
    if cells.shape[1] < 2:
        return cells
    first = cells.iloc[:, 0]
    ruled = cells[first.str.fullmatch(r"[-=+_ ]{3,}")]
    ruled = ruled[~ruled.apply(lambda column: column.str.contains(r"[^-=+_ ]")).any(axis=1)]
    lone = first[cells.iloc[:, 1] == ""]
    prose = lone[lone.str.contains(r"^[#%*]|^(?:STOP|END)$|[A-Za-z]{2}\S* \S*[A-Za-z]{2}|^\D+: ")]
    prose = prose[cells.loc[prose.index].iloc[:, 1:].eq("").all(axis=1)]
    remarks = ruled.index.union(prose[~prose.str.contains(r"^\W*\d.*\d:\d\d")].index)
    cells = cells.drop(remarks) if len(remarks) else cells
    last_label = next(filter(None, cells.tail(1).to_numpy().flat), "")
    return cells.iloc[:-1] if _TOTAL.fullmatch(last_label) else cells


def headings_for(column: str, headings: Iterable[str]) -> list[Heading]:
    """Those that may stand for one of our columns, the likeliest first.

    >>> [found.text for found in headings_for("magnitude", ["Tipo Mag.", "Mw", "MAGNITUD Ml"])]
    ['MAGNITUD Ml', 'Mw']
    """
    ranks = {text: found[0] for text in headings if (found := _match(text, column))}
    return [Heading(text) for text in sorted(ranks, key=ranks.__getitem__)]


@lru_cache(4096)
def _match(text: str, column: str) -> tuple[int, re.Match[str]] | None:
    if not text or text[0].isdigit() or len(text) > 100:
        return None
    notes, key = Heading(text).notes, _key(text, column)
    if re.search(_ABOUT_ANOTHER, notes):
        return None
    if column in _UNREADABLE and (re.search(_UNREADABLE[column], notes) or squashed(text) == "z"):
        return None
    if column == "magnitude" and squashed(notes) in _SCALES and re.fullmatch(_MAGNITUDE, key):
        key += squashed(notes)
    matches = (re.fullmatch(pattern, key) for pattern in _MEANINGS[column])
    return next(((rank, match) for rank, match in enumerate(matches) if match), None)


def _key(text: str, column: str) -> str:
    words = _BRACKETS.sub(" ", _words(text))
    if column in {"time", "date", "hour", "start", "end"}:
        without_zone = squashed(_LOCAL.sub("", _ZONE.sub("", words)))
        return without_zone or ("time" if _ZONE.search(words) else "")
    return squashed(words)


def _words(text: str) -> str:
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z]{2})|_|[°º]", " ", text))

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from volclass.api.ash import download
from volclass.ash.index import index_images
from volclass.ash.pictures import encode_picture
from volclass.ash.sources import set_images
from volclass.ash.volcashdb import describe_name
from volclass.ash.volcashdb_download import Route, download_particles
from volclass.core.errors import InputError

PNG = encode_picture(np.full((4, 4, 4), 255, np.uint8))
TOO_MANY = b"Too many image requests from this IP, please try again later."
TYPES = ["altered material", "free crystal", "juvenile", "lithic"]


def name(number, code="JJtrlcp"):
    return f"KEL-16-DB2_1_01_4_{number}_mf_5x_phi1phi2_{code}.png"


def indexed(path):
    return index_images(path, list(set_images(path))).items


def shares(path):
    return index_images(path, list(set_images(path))).shares


@pytest.mark.parametrize(
    ("code", "label"),
    {"AMF": "free_crystal", "AHh": "altered", "LJblhcb": "lithic", "JHtrlclb": "juvenile"}.items(),
)
def test_label_codes(code, label):
    assert describe_name(name(1, code))["label"] == label


def test_older_and_experimental_names():
    first, second = (
        describe_name(f"1650000000000_CV-DB1_01_1_9_b{n}_5x_phi0phi1_PG.png") for n in "12"
    )
    assert first == second
    assert (first["sample"], first["size_fraction"]) == ("CV-DB1_01", "phi0phi1")
    assert "label" not in describe_name("ST-00-EXP_1_1_1_2_VHX_200_unsieved.png")
    assert describe_name("my_grain_OL.png") == {}


def test_class_folders_override_names_and_other_folders_do_not(tmp_path):
    for folder, number in [("a/Kelud", 1), ("a/Etna", 2), ("b/lithic", 1), ("b/juvenile", 2)]:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / name(number)).write_bytes(PNG)
    assert list(indexed(tmp_path / "a")["label"]) == ["juvenile", "juvenile"]
    assert list(indexed(tmp_path / "b")["label"]) == ["juvenile", "lithic"]


def test_the_export_zip(tmp_path):
    columns = [
        "Image Path",
        "red_mean",
        "volc_name",
        "eruptive_style",
        "afe_date",
        *TYPES,
        "sub_type",
    ]
    rows = [
        ["", "Features", *[""] * 8],
        ["", "colour", "Metadata", *[""] * 7],
        columns,
        [
            f"Particles_Image/{name(1)}",
            9,
            "Kelud",
            "plinian",
            "2014-02-13T00:00:00.000Z",
            "0",
            "0",
            30,
            70,
            "x",
        ],
        [f"Particles_Image/{name(2)}", 9, "Toba", "plinian", "-74000", "0", "0", 100, "0", "y"],
    ]
    pd.DataFrame(rows).to_excel(
        tmp_path / "s.xlsx", sheet_name="Particles", header=False, index=False
    )
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(tmp_path / "s.xlsx", "all.zip/Particles_Info.xlsx")
        for number in (1, 2, 3):
            archive.writestr(f"all.zip/Particles_Image/{name(number)}", PNG)
    index = indexed(tmp_path / "all.zip")
    assert index[["label", "sample", "volcano", "eruptive_style", "date"]].to_numpy().tolist() == [
        ["lithic", "KEL-16-DB2_1", "Kelud", "plinian", "2014-02-13"],
        ["juvenile", "KEL-16-DB2_1", "Toba", "plinian", ""],
        ["juvenile", "KEL-16-DB2_1", "", "", ""],
    ]
    juvenile = list(shares(tmp_path / "all.zip")["juvenile"])
    assert juvenile == pytest.approx([0.3, 1, np.nan], nan_ok=True)


class Site(BaseHTTPRequestHandler):
    """VolcAshDB, with pages of two records. `server.faults` gives paths their next statuses."""

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append(self.path)
        route = url.path.rpartition("/")[2]
        status, body = (200, PNG) if "/images/particles/" in url.path else self.page(route, url)
        if self.server.faults.get(route):
            status, body = self.server.faults[route].pop(0), TOO_MANY
        self.send_response(status)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(body)

    def page(self, route, url):
        records, page = self.server.records[route], int(parse_qs(url.query)["page"][0])
        reply = {"data": records[2 * page - 2 : 2 * page]}
        reply["pagination"] = {"page": page, "hasNext": 2 * page < len(records)}
        return (200 if reply["data"] else 404), json.dumps(reply).encode()

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.asked, server.faults = [], {}
        particle = {"sample_code": "KEL-16-DB2_1", "volc_name": "Kelud"}
        particle["main_type"] = dict(zip(TYPES, [0, 0, 25, 75], strict=True))
        server.records = {
            "particles": [
                particle | {"imgURL": f"{server.url}/images/particles/{name(n)}"} for n in range(5)
            ],
            "samples": [{"sample_code": "KEL-16-DB2_1", "afe_code": "KEL-16-DB2"}],
            "afes": [
                {"afe_code": "KEL-16-DB2", "eruptive_style": "plinian", "afe_date": "2014-02-13"}
            ],
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_download_is_a_labelled_folder_with_its_licence(site, tmp_path):
    download(tmp_path, volcano="St. Helens", site=site.url)
    index = indexed(tmp_path)
    facts = index[["label", "eruptive_style", "date"]].to_numpy().tolist()
    assert facts == [["lithic", "plinian", "2014-02-13"]] * 5
    assert list(shares(tmp_path)["juvenile"]) == [0.25] * 5
    assert list(pd.read_csv(tmp_path / "labels.csv")["share:juvenile"]) == [0.25] * 5
    assert "CC BY 4.0" in (tmp_path / "LICENCE.txt").read_text()
    assert parse_qs(urlsplit(site.asked[0]).query)["volc_name"] == [r"St\. Helens"]


def test_a_download_waits_out_a_429_and_resumes_without_asking_twice(site, tmp_path):
    site.faults, waits = {"particles": [429], name(3): [503] * 5}, []
    with pytest.raises(InputError, match="again to resume"):
        download_particles(tmp_path, site.url, {}, None, waits.append)
    assert waits[0] == 7
    assert len(indexed(tmp_path)) == 3
    site.asked.clear()
    assert len(download_particles(tmp_path, site.url, {}, None)) == 5
    assert site.asked == [f"/images/particles/{name(number)}" for number in (3, 4)]


def test_a_missing_picture_or_a_climbing_name_is_left_out(site, tmp_path):
    site.faults = {name(0): [404]}
    site.records["particles"][1]["imgURL"] = f"{site.url}/images/particles/..%2Fescaped.png"
    assert len(download(tmp_path / "out", site=site.url)) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_requests_keep_within_the_rate_limit(site):
    waits = []
    route = Route(f"{site.url}/api", 20, 300, waits.append)
    for _ in range(21):
        assert not waits
        route.get("samples", {"page": 1})
    assert len(waits) == 1


def test_the_text_of_a_429_is_waited_out_and_replaced(site, tmp_path, capsys):
    site.faults, waits = {name(1): [200]}, []
    download_particles(tmp_path, site.url, {}, None, waits.append)
    (tmp_path / name(2)).write_bytes(TOO_MANY)
    download_particles(tmp_path, site.url, {}, None, waits.append)
    assert waits == [7]
    assert {file.read_bytes() for file in tmp_path.glob("*.png")} == {PNG}
    assert "HTTP 429" in capsys.readouterr().err


@pytest.mark.parametrize("table", ["labels.csv", "labels.xlsx"])
def test_downloading_again_keeps_the_users_corrections(site, tmp_path, table):
    labels = download(tmp_path, limit=3, site=site.url).filter(["file", "label"])
    labels = labels.assign(label="altered", note="dull").drop(index=1)
    (tmp_path / "labels.csv").unlink()
    save = labels.to_csv if table == "labels.csv" else labels.to_excel
    save(tmp_path / table, index=False)
    (tmp_path / name(1)).unlink()
    (tmp_path / "altered").mkdir()
    (tmp_path / name(0)).rename(tmp_path / "altered" / name(0))
    saved = (tmp_path / table).read_bytes()
    download(tmp_path, limit=3, site=site.url)
    assert (tmp_path / table).read_bytes() == saved
    download(tmp_path, site=site.url)
    index = indexed(tmp_path).set_index("item")["label"].to_dict()
    kept = {f"altered/{name(0)}": "altered", name(2): "altered"}
    assert index == kept | {name(3): "lithic", name(4): "lithic"}
    assert list(pd.read_csv(tmp_path / "labels.csv")["note"][:2]) == ["dull"] * 2

"""Each version of the preprocessing gives what it gave when it was released.

preprocessing-1.json was recorded with volclass 0.2.0. Never record a released version again.
"""

from pathlib import Path

import pytest

from tests.ash.layouts import COLOUR, scene
from tests.ash.recorded import FILES, outputs
from volclass.ash.grains import decode_grain
from volclass.ash.pictures import read_picture
from volclass.ash.settings import VERSION, Preprocessing
from volclass.core.files import read_json


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_version_gives_its_recorded_outputs(version, file):
    recorded = read_json(Path(__file__).with_name(f"preprocessing-{version}.json"))[file]
    preprocessing = Preprocessing(version=version)
    pixels = read_picture(FILES[file], 10**6, preprocessing).pixels
    for step, values in outputs(pixels, decode_grain(FILES[file], preprocessing)).items():
        assert values == pytest.approx(recorded[step], rel=1e-4, abs=1e-4), (
            f"Version {version} now gives other {step}, so stored models would change their "
            "answers. Raise VERSION in volclass/ash/settings.py, keep the old steps for the "
            "old versions, and record the new version's outputs beside this test."
        )


def test_version_1_marks_just_the_files_that_are_read_otherwise_today():
    first = Preprocessing(version=1)
    alike = {name for name in FILES if not read_picture(FILES[name], 10**6, first).remarks.misread}
    assert alike == {"lzw", "12 bits in 16", "cut-out", "grey", "turned"}


@pytest.mark.parametrize("layout", ["floats to 1", "planar, 16 bits, tiled"])
def test_a_file_that_version_1_could_not_read_is_read_as_today(layout):
    pixels = read_picture(COLOUR[layout](scene()), 10**6, Preprocessing(version=1)).pixels
    assert (pixels == scene()).all()

from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from volclass.ash.sources import find_images, set_images
from volclass.core.errors import InputError


def zipped(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_folders_and_zips_are_searched_and_litter_passed_over(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    for name in ["a/b/one.JPG", "a/._one.png", "a/Thumbs.db", "notes.txt", "scan.overlay.jpg"]:
        (tmp_path / name).write_bytes(b"1")
    zipped(tmp_path / "z.ZIP", {"in\\two.Png": b"2", "__MACOSX/two.png": b"", "x/._y.png": b""})
    found = {item: image.read() for item, image in set_images(tmp_path).items()}
    assert found == {"a/b/one.JPG": b"1", "z.ZIP/in/two.Png": b"2"}
    assert list(set_images(tmp_path / "z.ZIP")) == ["in/two.Png"]


@pytest.mark.parametrize("name", ["../up.png", "/root.png", "a/../../up.png", "C:\\x.png"])
def test_a_path_that_climbs_out_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="leads out of the zip"):
        find_images([zipped(tmp_path / "z.zip", {name: b"1"})])


def test_a_zip_bomb_is_refused(tmp_path):
    with pytest.raises(InputError, match="200 times its size"):
        find_images([zipped(tmp_path / "z.zip", {"bomb.png": bytes(70 * 2**20)})])


def test_a_damaged_member_fails_alone(tmp_path):
    path = zipped(tmp_path / "z.zip", {"a.png": b"first" * 9, "b.png": b"second"})
    content = bytearray(path.read_bytes())
    content[38] ^= 0xFF
    path.write_bytes(content)
    first, second = find_images([path])
    with pytest.raises(InputError, match="cannot be read"):
        first.read()
    assert second.read() == b"second"

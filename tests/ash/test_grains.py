import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.ash.scans import compose_scan
from volclass.ash.grains import decode_grain
from volclass.ash.pictures import MAX_SCAN_PIXELS, decode_picture, encode_picture
from volclass.core.errors import InputError


def saved(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def on_background(grain, level):
    background = Image.new("RGBA", grain.shape[1::-1], (level, level, level, 255))
    return Image.alpha_composite(background, Image.fromarray(grain)).convert("RGB")


def deep(picture, white, suffix):
    pixels = np.asarray(picture) * (white / 255)
    pixels = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, np.rint(pixels).astype(np.uint16))[1].tobytes()


FORMS = {
    "on white": lambda grain: saved(on_background(grain, 255), "PNG"),
    "on black": lambda grain: saved(on_background(grain, 0), "BMP"),
    "JPEG": lambda grain: saved(on_background(grain, 230), "JPEG", quality=80),
    "CMYK JPEG": lambda grain: saved(on_background(grain, 230).convert("CMYK"), "JPEG", quality=95),
    "TIFF": lambda grain: saved(on_background(grain, 230), "TIFF", compression="tiff_lzw"),
    "RGBA TIFF": lambda grain: saved(Image.fromarray(grain), "TIFF"),
    "16 bits": lambda grain: deep(on_background(grain, 230), 65535, ".tif"),
    "12 bits in 16": lambda grain: deep(on_background(grain, 230), 4095, ".png"),
    "16-bit grey": lambda grain: deep(on_background(grain, 230).convert("L"), 65535, ".png"),
    "grey": lambda grain: saved(on_background(grain, 230).convert("L"), "PNG"),
    "grey and alpha": lambda grain: saved(Image.fromarray(grain).convert("LA"), "PNG"),
    "palette": lambda grain: saved(on_background(grain, 230).quantize(), "PNG"),
    "palette and alpha": lambda grain: saved(Image.fromarray(grain).quantize(), "PNG"),
    "all opaque": lambda grain: saved(on_background(grain, 230).convert("RGBA"), "PNG"),
    "WebP": lambda grain: saved(Image.fromarray(grain), "WEBP"),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_picture_gives_the_same_grain(large_grain, form):
    inside = large_grain[..., 3] > 120
    grain = decode_grain(FORMS[form](large_grain))
    assert set(np.unique(grain[..., 3])) == {0, 255}
    assert (grain[..., 3] > 0).sum() == pytest.approx(inside.sum(), rel=0.04)
    colour, expected = grain[grain[..., 3] > 0][:, :3].mean(0), large_grain[inside][:, :3].mean(0)
    grey = expected @ [0.299, 0.587, 0.114]
    assert colour == pytest.approx([grey] * 3 if "grey" in form else expected, abs=5)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_as_pillow_applies_it(large_grain, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    content = saved(on_background(large_grain[30:], 200), kind, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert abs(decode_picture(content, 10**6) - expected.astype(int)).mean() < 1


def test_a_path_decodes_as_its_bytes_do(large_grain, tmp_path):
    (path := tmp_path / "ceniza-ñ.tif").write_bytes(FORMS["16 bits"](large_grain))
    assert (decode_picture(path, 10**6) == decode_picture(path.read_bytes(), 10**6)).all()


def test_the_mask_is_the_largest_outline_filled():
    rgba = np.zeros((60, 60, 4), np.uint8)
    rgba[10:40, 10:30] = [9, 9, 9, 121]
    rgba[20:25, 15:20, 3] = 0
    rgba[40:44, 10:30, 3] = 120
    rgba[50:55, 50:55] = 255
    assert (decode_grain(encode_picture(rgba)) == np.full((30, 20, 4), [9, 9, 9, 255])).all()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_a_truncated_file_is_refused(large_grain, kind):
    content = saved(on_background(large_grain, 230), kind)
    with pytest.raises(InputError):
        decode_grain(content[: len(content) * 2 // 3])


@pytest.mark.parametrize("value", [[0, 0, 0, 0], [255, 255, 255, 255], [70, 70, 70]])
@pytest.mark.parametrize("side", [1, 80])
def test_a_blank_picture_shows_no_grain(value, side):
    with pytest.raises(InputError, match="no grain"):
        decode_grain(encode_picture(np.full((side, side, len(value)), value, np.uint8)))


@pytest.mark.parametrize("side", [26_000, 100_000])
def test_an_oversized_picture_is_refused_from_its_header(side):
    png = encode_picture(np.zeros((1, 1, 3), np.uint8))
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(InputError, match="limit of 625 megapixels"):
        claim = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
        decode_picture(claim, MAX_SCAN_PIXELS)


def test_a_scan_is_not_taken_for_a_grain(grains):
    with pytest.raises(InputError, match="several grains"):
        decode_grain(encode_picture(compose_scan(grains[:4], "white", 0)[0]))


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([3, 4]), st.integers(0, 99))
def test_noise_gives_a_grain_or_a_plain_error(height, width, channels, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)
    try:
        assert decode_grain(encode_picture(pixels))[..., 3].any()
    except InputError as error:
        assert "grain" in str(error)

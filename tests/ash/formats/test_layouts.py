"""Any TIFF or PNG gives the pixels of its 8-bit sRGB twin, or a refusal that names its layout."""

import io
import logging
import subprocess
import sys
import time
import tracemalloc
import warnings
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from tests.ash import layouts
from tests.ash.layouts import (
    ALPHA,
    COLOUR,
    GREY,
    LOSSY,
    LUTS,
    by_pillow,
    deep,
    imagej,
    ome,
    pages,
    plain_pages,
    planes,
    png,
    rgb,
    tiff,
)
from volclass.ash.pictures import decode_picture, read_picture
from volclass.ash.settings import Preprocessing
from volclass.core.errors import InputError
from volclass.core.parallel import map_items

LIMIT = 10**6
TWIN = layouts.scene()
CUT_OUT = layouts.with_alpha(TWIN)
RED = np.ascontiguousarray(TWIN[..., 0])
DARK = TWIN // 5


def errors(content, twin):
    pixels = decode_picture(content, LIMIT)
    assert (pixels.shape, pixels.dtype) == (twin.shape, np.uint8)
    return abs(pixels - twin.astype(int))


@pytest.mark.parametrize("layout", COLOUR)
def test_a_colour_picture(layout, tmp_path):
    (path := tmp_path / "picture").write_bytes(content := COLOUR[layout](TWIN))
    allowed = 3 if layout == "TransferFunction" else 1  # Its 8 bits were rounded twice.
    assert errors(content, TWIN).max() <= allowed
    assert errors(path, TWIN).max() <= allowed


@pytest.mark.parametrize("layout", LOSSY)
def test_a_layout_that_loses_a_little(layout):
    assert errors(LOSSY[layout](TWIN), TWIN)[CUT_OUT[..., 3] > 0].mean() < 1.3


@pytest.mark.parametrize("layout", GREY)
def test_a_grey_picture(layout):
    assert errors(GREY[layout](RED), np.dstack([RED] * 3)).max() <= 1


@pytest.mark.parametrize("layout", ALPHA)
def test_a_picture_with_alpha(layout):
    twin = CUT_OUT.copy()
    twin[30:45, 30:50, 3] = 140
    found = errors(ALPHA[layout](twin), twin)
    assert found[twin[..., 3] > 0].max() <= 1
    assert not found[..., 3].any()


@pytest.mark.parametrize("bits", range(1, 8))
def test_fewer_than_eight_bits(bits):
    levels = RED >> (8 - bits)
    twin = np.dstack([np.rint(levels * (255 / (2**bits - 1)))] * 3)
    assert not errors(tiff(levels, bitspersample=bits), twin).any()


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("1", "TIFF", {"compression": "group4"}),
        ("1", "PNG", {}),
        ("1", "BMP", {}),
        ("L", "BMP", {}),
        ("P", "BMP", {}),
        ("P", "TIFF", {}),
        ("PA", "TIFF", {}),
        ("LA", "TIFF", {}),
        ("LA", "PNG", {}),
        ("P", "PNG", {"bits": 4}),
        ("P", "PNG", {"transparency": 0}),
        ("L", "PNG", {"transparency": 200}),
        ("RGB", "PNG", {"transparency": (200, 200, 200)}),
    ],
)
def test_palettes_and_transparent_colours_are_as_pillow_reads_them(mode, kind, options):
    picture = Image.fromarray(TWIN).quantize(16) if "P" in mode else Image.fromarray(CUT_OUT)
    content = by_pillow(picture.convert(mode), kind, **options)
    twin = Image.open(io.BytesIO(content)).convert(
        "RGBA" if "A" in mode or "transparency" in options else "RGB"
    )
    assert errors(content, np.asarray(twin)).max() <= 1


def test_a_palette_of_16_bits():
    colours, indices = np.unique(TWIN.reshape(-1, 3), axis=0, return_inverse=True)
    palette = np.pad(deep(colours, 16).T, [(0, 0), (0, 2**16 - len(colours))])
    content = tiff(indices.reshape(RED.shape).astype(np.uint16), colormap=palette)
    assert not errors(content, TWIN).any()


def test_deep_grey_with_a_key_or_alpha():
    twin = CUT_OUT[..., [1, 1, 1, 3]]
    keyed = png(deep(twin[..., 0], 16), tRNS=(200 * 257).to_bytes(2))
    assert not errors(keyed, twin).any()
    light = np.dstack([layouts.words(layouts.linear(twin[..., 0])), deep(twin[..., 3], 16)])
    assert errors(png(light, gAMA=layouts.fixed(1)), twin).max() <= 1


def test_a_mask_page_and_an_untagged_fourth_sample_are_alpha():
    mask = (CUT_OUT[..., 3] > 0, {"photometric": "mask", "subfiletype": 4})
    assert not errors(pages((TWIN, {"photometric": "rgb"}), mask), CUT_OUT).any()
    by_opencv = cv2.imencode(".tif", CUT_OUT[..., [2, 1, 0, 3]])[1].tobytes()
    assert not errors(by_opencv, CUT_OUT).any()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("layout", ["deep", "lzw", "ycbcr"])
def test_orientation(orientation, layout):
    picture = Image.fromarray(TWIN)
    picture.getexif()[274] = orientation
    tags = {"extratags": [(274, "H", 1, orientation)], "rowsperstrip": 16}
    content = {
        "deep": rgb(deep(TWIN, 12), tile=(32, 32), **tags),
        "lzw": rgb(TWIN, compression="lzw", **tags),
        "ycbcr": tiff(layouts.ycbcr(TWIN), photometric="ycbcr", subsampling=(1, 1), **tags),
    }[layout]
    assert errors(content, np.asarray(ImageOps.exif_transpose(picture))).max() <= 3


REFUSED = [
    ("focus stack .* of 3 planes", imagej(planes(TWIN), "ZYX")),
    ("focus stack .* of 4 planes", ome(np.stack([planes(TWIN)] * 4), "ZCYX")),
    (
        "focus stack .* of 3 planes",
        tiff(planes(TWIN), photometric="minisblack", metadata={"axes": "ZYX"}),
    ),
    ("focus stack .* of 2 planes", rgb(np.stack([TWIN] * 2), volumetric=True, tile=(2, 32, 32))),
    ("stack of 3 pages, such as a focus stack", rgb(np.stack([TWIN] * 3), metadata=None)),
    ("stack of 5 pages", plain_pages([RED] * 5)),
    ("time series of 3 frames", imagej(planes(TWIN), "TYX")),
    ("2 channels, which are not red, green and blue", imagej(planes(TWIN)[:2], "CYX")),
    (
        "3 channels, which are not",
        imagej(planes(TWIN), "CYX", LUTs=[LUTS["r"], LUTS["g"], LUTS["r"] + LUTS["b"]]),
    ),
    (
        "3 channels, which are not red",
        ome(planes(TWIN), "CYX", Channel={"Name": ["BSE", "Si", "Fe"]}),
    ),
    ("lacks some of its 3 channels", imagej(planes(TWIN), "CYX")[: RED.size * 2]),
    ("photometric CFA", tiff(RED, photometric="cfa")),
    ("complex64", tiff(RED.astype(np.complex64))),
    ("int16 values are signed", tiff((deep(RED, 16) - 2.0**15).astype(np.int16))),
    ("cICP", png(TWIN, cICP=bytes([9, 16, 0, 1]))),
]


@pytest.mark.parametrize(("words", "content"), REFUSED, ids=[words for words, _ in REFUSED])
def test_a_refusal_names_the_layout(words, content):
    with pytest.raises(InputError, match=words):
        decode_picture(content, LIMIT)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from([10, 12, 14]),
    st.lists(st.tuples(st.integers(0, 71), st.integers(0, 95), st.integers(0, 65535)), max_size=6),
)
def test_hot_pixels_do_not_upset_the_depth(bits, hot):
    values = deep(TWIN, bits, noise=True)
    for row, column, value in hot:
        values[row, column] = value
    assert read_picture(rgb(values), LIMIT).remarks.inferred_bits == bits


def hot(values, place, value):
    values[place] = value
    return values


@pytest.mark.parametrize(
    "content",
    [
        rgb(hot(deep(TWIN, 12, noise=True), np.s_[:, 7], 65535)),
        rgb(hot(deep(TWIN, 12, noise=True), np.s_[:3, :3], 4096)),
        rgb(hot(TWIN.astype(np.uint32) * 0x01010101, np.s_[:3, :3], 2**32 - 1)),
        ome(deep(TWIN, 12, noise=True), "YXS", SignificantBits=16),
        ome(planes(TWIN), "CYX", Channel={"Name": ["Channel 1", "Channel 2", "Channel 3"]}),
    ],
    ids=["hot column", "clipped at 4096", "32 bits", "the word's width", "numbered channels"],
)
def test_a_cameras_quirks_leave_the_picture_as_it_is(content):
    assert errors(content, TWIN)[3:, 8:].max() <= 1


def test_dim_linear_light_fills_its_word_and_a_doubtful_tag_is_noted():
    dim = TWIN // 2
    assert errors(png(layouts.words(layouts.linear(dim)), gAMA=layouts.fixed(1)), dim).max() <= 1
    tagged = ome(deep(TWIN, 14, noise=True), "YXS", SignificantBits=16)
    assert read_picture(tagged, LIMIT).remarks.inferred_bits == 16


def test_a_small_grain_on_a_large_black_background_gives_the_depth():
    twin = np.full((900, 900, 3), 9, np.uint8)
    twin[400:412, 400:412] = 150
    assert errors(rgb(deep(twin, 16, noise=True)), twin).max() == 0


@pytest.mark.parametrize(
    "content",
    [
        rgb(deep(DARK, 16)),
        rgb(deep(DARK, 14)),
        rgb(deep(DARK, 12, noise=True) << 4),
        rgb(deep(DARK, 16, noise=True), extratags=[(281, "H", 3, [65535] * 3)]),
        ome(deep(DARK, 14, noise=True), "YXS", SignificantBits=14),
        png(deep(DARK, 14, noise=True) << 2, sBIT=bytes([14] * 3)),
    ],
    ids=range(6),
)
def test_a_dark_picture_stays_dark_where_its_tags_or_levels_tell(content):
    assert errors(content, DARK).max() <= 1


def test_a_set_depth_holds_for_16_bit_words_alone():
    def read(content):
        return read_picture(content, LIMIT, Preprocessing(bit_depth=14))

    dark = read(ome(deep(DARK, 14, noise=True), "YXS", SignificantBits=16))
    assert (dark.pixels == DARK).all() and not dark.remarks.inferred_bits
    assert (read(rgb(TWIN)).pixels == TWIN).all()
    assert (read(rgb(deep(TWIN, 12), bitspersample=12)).pixels == TWIN).all()
    with pytest.raises(InputError, match="reach 51400, too high for the bit depth of 14"):
        read(rgb(deep(TWIN, 16)))


SCALES = [
    (2.5, imagej(TWIN, "YXS", (0.4, 0.4), unit="micron")),
    (2.5, imagej(TWIN, "YXS", (0.4, 0.4), unit="\\u00B5m")),
    (2.5, imagej(TWIN, "YXS", (400, 400), unit="mm")),
    (25_400 / 4800, imagej(TWIN, "YXS", (4800, 4800), unit="inch")),
    (2, imagej(TWIN, "YXS", (1, 0.25), unit="um")),
    (3.2, ome(TWIN, "YXS", PhysicalSizeX=3.2, PhysicalSizeY=3.2)),
    (0.8, ome(TWIN, "YXS", PhysicalSizeX=800, PhysicalSizeXUnit="nm")),
    (None, imagej(TWIN, "YXS", (0.4, 0.4), unit="pixel")),
    (None, imagej(TWIN, "YXS", (0.4, 0.4))),
    (None, imagej(TWIN, "YXS", (300, 300), unit="inch")),
    (None, imagej(TWIN, "YXS", (37.795, 37.795), unit="cm")),
    (None, ome(TWIN, "YXS", PhysicalSizeX=352.7778)),
    (None, rgb(TWIN, resolution=(72, 72))),
    (None, by_pillow(TWIN, "PNG", dpi=(96, 96))),
]


@pytest.mark.parametrize(("um_per_px", "content"), SCALES, ids=range(len(SCALES)))
def test_a_files_own_scale(um_per_px, content):
    assert read_picture(content, LIMIT).um_per_px == pytest.approx(um_per_px)


def with_tags(content, page=0, **values):
    with tifffile.TiffFile(buffer := io.BytesIO(content)) as file:
        for name, value in values.items():
            file.pages[page].tags[name].overwrite(value, dtype="I")
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        with_tags(rgb(TWIN), ImageWidth=10**5, ImageLength=10**5),
        with_tags(layouts.thumbnail_first(TWIN), 1, ImageWidth=10**5, ImageLength=10**5),
        with_tags(rgb(TWIN, tile=(96, 96), compression="zlib"), TileWidth=2**16, TileLength=2**16),
        with_tags(tiff(RED, compression="zlib"), SamplesPerPixel=60_000),
    ],
    ids=["size", "second page", "tiles", "samples"],
)
def test_the_limit_holds_before_decoding(content):
    with pytest.raises(InputError, match="limit"):
        decode_picture(content, LIMIT)


@pytest.mark.parametrize("layout", ["zlib", "planar", "14 bits in 16", "Adobe RGB", "plain pages"])
def test_a_scan_is_held_no_more_than_as_stored_and_as_srgb(layout, tmp_path):
    scan = np.tile(TWIN, (50, 32, 1))
    stored = tifffile.imread(io.BytesIO(small := COLOUR[layout](TWIN)))
    big = np.tile(stored, (50, 32, 1) if stored.shape[-1] == 3 else (1, 50, 32))
    profile = tifffile.TiffFile(io.BytesIO(small)).pages[0].iccprofile
    kind = "minisblack" if layout == "plain pages" else "rgb"
    tifffile.imwrite(path := tmp_path / "scan.tif", big, photometric=kind, iccprofile=profile)
    tracemalloc.start()
    pixels = decode_picture(path, 10**8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cv2.absdiff(pixels, scan).max() <= 1
    assert peak < big.nbytes + scan.nbytes * (layout != "zlib") + 30 * 2**20


def test_a_jpeg_strip_cannot_claim_more_than_its_page():
    content = bytearray(LOSSY["JPEG in TIFF, by libtiff"](TWIN))
    size = content.index(b"\xff\xc0") + 5
    content[size : size + 4] = (20_000).to_bytes(2) * 2
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        decode_picture(bytes(content), LIMIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_pages_that_form_a_loop_are_read_once():
    content = bytearray(tiff(RED, byteorder="<"))
    link = 10 + 12 * content[8]
    content[link : link + 4] = content[4:8]
    assert not errors(bytes(content), np.dstack([RED] * 3)).any()


SMALL = layouts.scene(36, 40)
SEEDS = [write(SMALL) for write in (COLOUR | LOSSY).values()]


@pytest.mark.parametrize("layout", [*COLOUR, *LOSSY])
def test_a_file_that_is_cut_short_is_refused(layout):
    content = (COLOUR | LOSSY)[layout](TWIN)
    with pytest.raises(InputError):
        decode_picture(content[: len(content) // 2], LIMIT)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.integers(0, len(SEEDS) - 1),
    st.lists(st.tuples(st.integers(-300, 400), st.integers(0, 255)), min_size=1, max_size=5),
    st.sampled_from([1, 2]),
)
def test_a_damaged_file_gives_pixels_or_a_plain_error(seed, changes, version):
    content = bytearray(SEEDS[seed])
    for position, value in changes:
        content[position % len(content)] = value
    start = time.process_time()
    with suppress(InputError):
        pixels = read_picture(bytes(content), LIMIT, Preprocessing(version=version)).pixels
        assert pixels.dtype == np.uint8 and pixels.shape[2] in (3, 4)
        assert 0 < pixels.shape[0] * pixels.shape[1] <= LIMIT
    assert time.process_time() - start < 3


def lzw_layouts():
    inks = np.rint(layouts.inks(TWIN) * 255).astype(np.uint8)
    thumbnail = (TWIN[::4, ::4], {"photometric": "rgb", "subfiletype": 1, "subifds": 1})
    for of_file in ({}, {"bigtiff": True, "byteorder": ">"}):
        cmyk = {"photometric": "separated", "compression": "lzw"}
        yield pages((inks, cmyk | {"predictor": True}), **of_file)
        yield pages((planes(inks), cmyk | {"planarconfig": "separate"}), **of_file)
        yield pages(thumbnail, (inks, cmyk | {"tile": (32, 32)}), **of_file)
        yield pages(thumbnail, (TWIN, {"photometric": "rgb", "compression": "lzw"}), **of_file)


@pytest.mark.parametrize("content", list(lzw_layouts()), ids=range(8))
def test_no_lzw_reaches_the_decoder_that_damage_can_crash(content, tmp_path, monkeypatch):
    monkeypatch.delattr(tifffile.TiffPage, "asarray")
    (path := tmp_path / "picture.tif").write_bytes(content)
    assert errors(content, TWIN).max() <= 1 and errors(path, TWIN).max() <= 1
    assert path.read_bytes() == content
    for places in np.random.default_rng(0).integers(0, len(content), (30, 20)):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[places] ^= 0xFF
        with suppress(InputError):
            assert decode_picture(damaged.tobytes(), LIMIT).dtype == np.uint8


def process_settings():
    return (
        (Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, cv2.utils.logging.getLogLevel()),
        logging.getLogger("tifffile").isEnabledFor(logging.WARNING),
        list(warnings.filters),
    )


def test_pillows_limits_neither_hold_for_us_nor_change(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    large_profile = png(TWIN, iCCP=b"scanner\0\0" + zlib.compress(bytes(3 * 2**20)))
    before = process_settings()
    read = map_items(lambda file: errors(file, TWIN), [large_profile, rgb(TWIN)] * 20, "")
    assert not np.any(read) and process_settings() == before


def test_importing_changes_no_setting_of_the_decoders():
    script = """
import logging, warnings, cv2
from PIL import Image, PngImagePlugin as png
def settings():
    hidden = [one for one in warnings.filters if "PIL" in str(one)]
    level = logging.getLogger("tifffile").level, cv2.utils.logging.getLogLevel()
    return Image.MAX_IMAGE_PIXELS, png.MAX_TEXT_CHUNK, level, hidden
before = settings()
import volclass.ash.pictures, volclass.ash.formats.tiff
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)

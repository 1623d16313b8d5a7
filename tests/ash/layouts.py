"""One picture, saved in each layout that cameras, scanners and editors use.

Each writer takes 8-bit sRGB and gives a file that should decode to it again. The colour science is
worked out here from the standards' equations.
"""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageCms

D65 = (0.3127, 0.329)
SRGB = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_RGB = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
ADOBE_GAMMA = 563 / 256
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ADOBE_PROFILE = imagecodecs.cms_profile(
    "rgb", whitepoint=D65, primaries=ADOBE_RGB, gamma=ADOBE_GAMMA
)
LINEAR_PROFILE = imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=SRGB, gamma=1)
RAMP = np.arange(256, dtype=np.uint8)
LUTS = {name: np.outer(np.eye(3, dtype=np.uint8)[at], RAMP) for at, name in enumerate("rgb")}


def scene(height=72, width=96, seed=0):
    """A rough, reddish grain, off centre on a grey background."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    inside = np.hypot((x - 0.45) / 0.3, (y - 0.55) / 0.28) < 1 + 0.1 * np.sin(9 * x + 14 * y)
    colour = np.dstack([90 + 120 * x, 40 + 90 * y, 70 - 50 * x]) + rng.normal(0, 4, (*x.shape, 1))
    return np.where(inside[..., None], colour, 200).round().astype(np.uint8)


def with_alpha(rgb):
    return np.dstack([rgb, np.where((rgb == 200).all(axis=2), 0, 255).astype(np.uint8)])


def deep(pixels, bits, noise=False):
    """With `noise`, every level is in use, as from a real sensor."""
    jitter = np.random.default_rng(1).uniform(-0.45, 0.45, pixels.shape) * noise
    return np.rint((pixels + jitter).clip(0, 255) * ((2**bits - 1) / 255)).astype(np.uint16)


def planes(pixels):
    return np.ascontiguousarray(np.moveaxis(pixels, 2, 0))


def linear(pixels):
    coded = pixels / 255
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def words(shares):
    return np.rint(shares * 65535).astype(np.uint16)


def to_xyz(primaries):
    columns = np.array(
        [[x / y, 1, (1 - x - y) / y] for x, y in np.reshape([*primaries, *D65], (4, 2))]
    ).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


def adobe(pixels):
    light = linear(pixels) @ np.linalg.solve(to_xyz(ADOBE_RGB), to_xyz(SRGB)).T
    return light.clip(0, 1) ** (1 / ADOBE_GAMMA)


def tiff(pixels, **options):
    return pages((pixels, options), **{k: options.pop(k) for k in _OF_FILE if k in options})


_OF_FILE = ("bigtiff", "byteorder", "imagej", "ome")


def pages(*contents, **of_file):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, **of_file) as writer:
        for pixels, options in contents:
            writer.write(pixels, **options)
    return buffer.getvalue()


def rgb(pixels, **options):
    return tiff(pixels, photometric="rgb", **options)


def plain_pages(channels, names=("",) * 9):
    tags = ([(285, "s", 0, name)] if name else [] for name in names)
    return pages(*((one, {"metadata": None, "extratags": next(tags)}) for one in channels))


def imagej(pixels, axes, resolution=None, **metadata):
    return tiff(pixels, imagej=True, resolution=resolution, metadata={"axes": axes} | metadata)


def ome(pixels, axes, **metadata):
    kind = "rgb" if "S" in axes else "minisblack"
    return tiff(pixels, ome=True, photometric=kind, metadata={"axes": axes} | metadata)


def by_pillow(picture, kind, **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


# The first row and column, and the steps, of each of Adam7's passes.
_PASSES = np.transpose(
    [[0, 0, 4, 0, 2, 0, 1], [0, 4, 0, 2, 0, 1, 0], [8, 8, 8, 4, 4, 2, 2], [8, 8, 4, 4, 2, 2, 1]]
)


def png(pixels, interlaced=False, **chunks):
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    stored = pixels.astype(pixels.dtype.newbyteorder(">"))
    parts = [stored[y::dy, x::dx] for y, x, dy, dx in _PASSES] if interlaced else [stored]
    rows = b"".join(b"\0" + row.tobytes() for part in parts for row in part)
    kind = (0, 4, 2, 6)[channels - 1]
    header = struct.pack(">II5B", width, height, 8 * pixels.itemsize, kind, 0, 0, interlaced)
    every = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    named = [name.encode() + data for name, data in every.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in named
    )


def fixed(*values):
    return struct.pack(f">{len(values)}I", *(round(value * 100_000) for value in values))


def rational(code, values):
    return code, "2I", len(values), [n for value in values for n in (round(value * 10**5), 10**5)]


def iccp(profile):
    return b"profile\0\0" + zlib.compress(profile)


def lab(pixels, bits, signed):
    """Under D50, by Bradford's adaptation, as ICC.1 has it."""
    to_d50 = [[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]]
    xyz = linear(pixels) @ np.transpose(to_d50) / np.sum(to_d50, axis=1)
    x, y, z = planes(np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29))
    unit = 2 ** (bits - 8)
    lightness = (116 * y - 16) / 100 * (2**bits - 1 if signed else 255 * unit)
    chroma = (np.dstack([500 * (x - y), 200 * (y - z)]) + 128 * (not signed)) * unit
    return np.rint(np.dstack([lightness, chroma])).astype(int).astype(f"u{bits // 8}")


def inks(pixels):
    top = pixels.max(axis=2, keepdims=True) / 255
    return np.dstack([1 - pixels / 255 / top, 1 - top])


def ycbcr(pixels):
    return np.asarray(Image.fromarray(pixels).convert("YCbCr"))


def thumbnail_first(pixels, **flags):
    return pages(
        (pixels[::4, ::4], {"photometric": "rgb"} | flags), (pixels, {"photometric": "rgb"})
    )


def pyramid(pixels):
    tiled = {"photometric": "rgb", "tile": (32, 32)}
    levels = [(pixels[::n, ::n], tiled | {"subfiletype": 1}) for n in (2, 4)]
    return pages((pixels, tiled | {"subifds": 2}), *levels, ome=True)


def premultiplied(rgba):
    return np.dstack([words(rgba[..., :3] / 255 * rgba[..., 3:] / 255), deep(rgba[..., 3], 16)])


COLOUR = {
    **{f"{bits} bits in 16": lambda p, b=bits: rgb(deep(p, b, True)) for bits in range(10, 17, 2)},
    **{
        f"{bits} bits packed": lambda p, b=bits: rgb(deep(p, b), bitspersample=b)
        for bits in (9, 10, 12, 14)
    },
    **{
        name: lambda p, c=name: rgb(p, compression=c)
        for name in ("lzw", "zlib", "packbits", "zstd", "lzma")
    },
    "8 bits in 16": lambda p: rgb(p.astype(np.uint16)),
    "8 bits shifted to 14": lambda p: rgb(p.astype(np.uint16) << 6),
    "12 bits at the top of 16": lambda p: rgb(deep(p, 12, True) << 4),
    "11 bits by MaxSampleValue": lambda p: rgb(deep(p, 11), extratags=[(281, "H", 3, [2047] * 3)]),
    "MaxSampleValue is the brightest": lambda p: rgb(
        deep(p, 12), extratags=[(281, "H", 3, [3212] * 3)]
    ),
    "13 bits by OME": lambda p: ome(deep(p, 13), "YXS", SignificantBits=13),
    "signed words": lambda p: rgb(deep(p, 12).astype(np.int16)),
    "32 bits": lambda p: rgb(p.astype(np.uint32) * 0x01010101),
    "floats to 1": lambda p: rgb(np.float32(p / 255), compression="zlib", predictor=True),
    "half floats": lambda p: rgb(np.float16(p / 255)),
    "floats to 255": lambda p: rgb(np.float64(p)),
    "floats to 4,095": lambda p: rgb(np.float32(deep(p, 12))),
    "planar": lambda p: rgb(planes(p), planarconfig="separate", compression="lzw"),
    "planar, 16 bits, tiled": lambda p: rgb(
        planes(deep(p, 16)), planarconfig="separate", tile=(32, 32)
    ),
    "BigTIFF, big-endian": lambda p: rgb(deep(p, 14), bigtiff=True, byteorder=">"),
    "big-endian with a predictor": lambda p: rgb(
        deep(p, 16), byteorder=">", compression="lzw", predictor=True
    ),
    "tiled LZW": lambda p: rgb(p, tile=(32, 32), compression="lzw"),
    "JPEG 2000": lambda p: rgb(p, compression="jpeg2000"),
    "ImageJ composite": lambda p: imagej(planes(deep(p, 12)), "CYX", mode="composite"),
    "ImageJ, blue first": lambda p: imagej(
        planes(p)[[2, 0, 1]], "CYX", mode="composite", LUTs=[LUTS[c] for c in "brg"]
    ),
    "ImageJ RGB stack": lambda p: imagej(planes(p), "ZYX", Labels=["Red", "Green", "Blue"]),
    "OME channels": lambda p: ome(planes(deep(p, 14)), "CYX"),
    "OME names": lambda p: ome(planes(p)[::-1], "CYX", Channel={"Name": ["Blue", "Green", "Red"]}),
    "OME colours": lambda p: ome(
        planes(p)[[1, 2, 0]], "CYX", Channel={"Color": [16711935, 65535, -16776961]}
    ),
    "plain pages": lambda p: plain_pages(planes(p)),
    "named pages": lambda p: plain_pages(planes(p)[::-1], "BGR"),
    "three grey samples": lambda p: tiff(p, photometric="minisblack", planarconfig="contig"),
    "thumbnail first": lambda p: thumbnail_first(p, subfiletype=1),
    "unmarked thumbnail first": thumbnail_first,
    "picture below its thumbnail": lambda p: thumbnail_first(p, subfiletype=1, subifds=1),
    "pyramid": pyramid,
    "an unspecified extra sample": lambda p: rgb(np.dstack([p, p[..., 0] // 9]), extrasamples=[0]),
    "CMYK": lambda p: tiff(np.rint(inks(p) * 255).astype(np.uint8), photometric="separated"),
    "CMYK, LZW": lambda p: tiff(words(inks(p)), photometric="separated", compression="lzw"),
    "CMYK, 8 bits, LZW": lambda p: by_pillow(
        Image.fromarray(p).convert("CMYK"), "TIFF", compression="tiff_lzw"
    ),
    "LZW pages": lambda p: tiff(planes(p), photometric="minisblack", compression="lzw"),
    "CMYK, 16 bits": lambda p: tiff(words(inks(p)), photometric="separated"),
    "CIELab, 16 bits": lambda p: tiff(lab(p, 16, True), photometric="cielab"),
    "ICCLab, 16 bits": lambda p: tiff(lab(p, 16, False), photometric="icclab"),
    "sRGB profile": lambda p: rgb(p, iccprofile=SRGB_PROFILE),
    "damaged profile": lambda p: rgb(p, iccprofile=ADOBE_PROFILE[:90]),
    "Adobe RGB": lambda p: rgb(words(adobe(p)), iccprofile=ADOBE_PROFILE),
    "linear profile": lambda p: rgb(words(linear(p)), iccprofile=LINEAR_PROFILE),
    "TransferFunction": lambda p: rgb(
        np.rint(adobe(p) * 255).astype(np.uint8),
        extratags=[
            (301, "H", 256, words((RAMP / 255) ** ADOBE_GAMMA)),
            rational(318, D65),
            rational(319, ADOBE_RGB),
        ],
    ),
    "PNG, interlaced": lambda p: png(p, interlaced=True),
    "PNG, 16 bits, interlaced": lambda p: png(deep(p, 16), interlaced=True),
    "PNG, 14 bits in 16": lambda p: png(deep(p, 14, True)),
    "PNG, sBIT": lambda p: png(deep(p, 12, True) << 4, sBIT=bytes([12] * 3)),
    "PNG, sBIT but unscaled": lambda p: png(deep(p, 11), sBIT=bytes([11] * 3)),
    "PNG, linear gAMA": lambda p: png(words(linear(p)), gAMA=fixed(1)),
    "PNG, gAMA 1.8": lambda p: png(words(linear(p) ** (1 / 1.8)), gAMA=fixed(1 / 1.8)),
    "PNG, sRGB's gAMA and cHRM": lambda p: png(p, gAMA=fixed(0.45455), cHRM=fixed(*D65, *SRGB)),
    "PNG, sRGB over gAMA": lambda p: png(p, gAMA=fixed(1), sRGB=b"\0"),
    "PNG, cHRM": lambda p: png(
        words(adobe(p)), gAMA=fixed(1 / ADOBE_GAMMA), cHRM=fixed(*D65, *ADOBE_RGB)
    ),
    "PNG, iCCP over gAMA": lambda p: png(words(adobe(p)), gAMA=fixed(1), iCCP=iccp(ADOBE_PROFILE)),
}

LOSSY = {
    "YCbCr": lambda p: tiff(ycbcr(p), photometric="ycbcr", subsampling=(1, 1)),
    "CIELab": lambda p: tiff(lab(p, 8, True), photometric="cielab"),
    "JPEG in TIFF": lambda p: rgb(
        p, compression="jpeg", compressionargs={"level": 98}, subsampling=(1, 1)
    ),
    "JPEG in TIFF, by libtiff": lambda p: by_pillow(p, "TIFF", compression="jpeg", quality=98),
    "JPEG in Adobe RGB": lambda p: by_pillow(
        np.rint(adobe(p) * 255).astype(np.uint8),
        "JPEG",
        quality=98,
        subsampling=0,
        icc_profile=ADOBE_PROFILE,
    ),
    "WebP in Adobe RGB": lambda p: by_pillow(
        np.rint(adobe(p) * 255).astype(np.uint8), "WEBP", lossless=True, icc_profile=ADOBE_PROFILE
    ),
}

GREY = {
    "grey": tiff,
    "12 bits": lambda g: tiff(deep(g, 12)),
    "white is zero": lambda g: tiff(~g, photometric="miniswhite"),
    "white is zero, 16 bits": lambda g: tiff(deep(~g, 16), photometric="miniswhite"),
    "linear profile": lambda g: tiff(
        words(linear(g)), iccprofile=imagecodecs.cms_profile("gray", gamma=1)
    ),
    "PNG": png,
    "PNG, 10 bits in 16": lambda g: png(deep(g, 10)),
    "PNG, linear gAMA": lambda g: png(words(linear(g)), gAMA=fixed(1)),
}

ALPHA = {
    "unassociated": lambda p: rgb(p, extrasamples=["unassalpha"]),
    "associated": lambda p: rgb(premultiplied(p), extrasamples=["assocalpha"]),
    "planar": lambda p: rgb(planes(p), planarconfig="separate", extrasamples=["unassalpha"]),
    "after an unspecified sample": lambda p: rgb(
        p[..., [0, 1, 2, 0, 3]], extrasamples=[0, 2], planarconfig="contig"
    ),
    "12 bits": lambda p: rgb(deep(p, 12), extrasamples=[2]),
    "12 bits, alpha of 16": lambda p: png(np.dstack([deep(p[..., :3], 12), deep(p[..., 3], 16)])),
    "14 bits, alpha of 8": lambda p: rgb(
        np.dstack([deep(p[..., :3], 14), p[..., 3]]), extrasamples=[2]
    ),
    "12 bits on hidden white": lambda p: png(
        np.dstack([np.where(p[..., 3:], deep(p[..., :3], 12), 65535), deep(p[..., 3], 16)])
    ),
    "floats": lambda p: rgb(np.float32(p / 255), extrasamples=[2]),
    "profiled": lambda p: png(
        np.dstack([words(linear(p[..., :3])), deep(p[..., 3], 16)]), gAMA=fixed(1)
    ),
}

"""Scans as laboratories make them, composed from cut-outs so that every grain's place is known.

Each scene takes RGBA grains and a random generator, and gives RGB and the whole grains on it.
"""

from functools import partial
from itertools import product
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_FONTS = Path(matplotlib.get_data_path()) / "fonts/ttf"


def sized(grain, diameter_px, turn_deg=0, stretch=1):
    """Of that equal-area diameter, cropped, and `stretch` times as tall for its width."""
    grain = cv2.cvtColor(grain, cv2.COLOR_RGBA2mRGBA)
    scale = diameter_px / np.sqrt(4 * (grain[..., 3] > 120).sum() / np.pi)
    zoom = {"fx": scale / stretch**0.5, "fy": scale * stretch**0.5}
    grain = cv2.resize(grain, None, **zoom, interpolation=cv2.INTER_AREA)
    grain = np.pad(grain, [[max(grain.shape) // 2]] * 2 + [[0]])
    turn = cv2.getRotationMatrix2D((grain.shape[1] / 2, grain.shape[0] / 2), turn_deg, 1)
    grain = cv2.cvtColor(cv2.warpAffine(grain, turn, grain.shape[1::-1]), cv2.COLOR_mRGBA2RGBA)
    left, top, width, height = cv2.boundingRect(np.uint8(grain[..., 3] > 8))
    return grain[top : top + height, left : left + width]


def scattered(grains, rng, shape, diameter_px, count, free=None, gap_px=6, spread=0.2):
    """The (left, top, grain) of up to `count` grains that lie apart, where `free` allows."""
    taken = np.zeros(shape, bool) if free is None else ~free
    places = []
    for _ in range(count):
        size = diameter_px * rng.lognormal(0, spread)
        grain = sized(grains[rng.integers(len(grains))], size, rng.uniform(0, 360))
        room = cv2.dilate(np.pad(grain[..., 3], gap_px), np.ones((2 * gap_px + 1,) * 2)) > 120
        for top, left in rng.integers(0, np.maximum(np.subtract(shape, room.shape), 1), (60, 2)):
            box = np.s_[top : top + room.shape[0], left : left + room.shape[1]]
            if taken[box].shape == room.shape and not (taken[box] & room).any():
                taken[box] |= np.pad(grain[..., 3], gap_px) > 120
                places.append((left + gap_px, top + gap_px, grain))
                break
    return places


def laid(picture, places, opacity=1.0):
    for left, top, grain in places:
        box = np.s_[top : top + grain.shape[0], left : left + grain.shape[1]]
        alpha = grain[..., 3:] / 255 * opacity
        picture[box] = alpha * grain[..., :3] + (1 - alpha) * picture[box]
    return picture


def taken(picture, places, rng, quality=0, noise=1.5):
    """With a lens's blur, a sensor's noise and, at a `quality`, JPEG's losses."""
    picture = cv2.GaussianBlur(picture, (0, 0), 0.6)
    picture += noise * rng.standard_normal(picture.shape, np.float32)
    picture = np.rint(picture).clip(0, 255).astype(np.uint8)
    if quality:
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        picture = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    return picture, [(int(left), int(top), grain[..., 3] > 120) for left, top, grain in places]


def blank(rng, shape, level=None):
    level = rng.choice([12, 35, 215, 240]) if level is None else level
    light = cv2.resize(rng.uniform(0.95, 1.04, (2, 2)), shape[::-1])
    return (light[..., None] * level * rng.uniform(0.97, 1.03, 3)).astype(np.float32)


def write(picture, text, place, size_px, colour, font="DejaVuSans"):
    ink = Image.new("L", picture.shape[1::-1])
    ImageDraw.Draw(ink).text(place, text, 255, ImageFont.truetype(_FONTS / f"{font}.ttf", size_px))
    alpha = np.asarray(ink)[..., None] / 255
    picture[:] = alpha * colour + (1 - alpha) * picture


def slide(grains, rng, diameter_px=70, count=30, free=None, level=None, **how):
    shape = (700, 900)
    places = scattered(grains, rng, shape, diameter_px, count, free, **how)
    return laid(blank(rng, shape, level), places), places


def plain(grains, rng, quality=0, **how):
    return taken(*slide(grains, rng, **how), rng, quality)


def columns(grains, rng):
    """Long, smooth grains, placed by hand in lines."""
    stretch, size = rng.uniform(1.5, 4), rng.uniform(35, 70)
    places, picture = [], blank(rng, (900, 900), rng.choice([15, 35]))
    pitch = np.ceil(size * np.array([stretch**-0.5, stretch**0.5]) * [rng.uniform(1.6, 3), 1.3])
    for left in range(40, 860 - int(pitch[0]), int(pitch[0])):
        for top in range(30, 870 - int(pitch[1]), int(pitch[1])):
            disc = np.full((101, 101, 4), [*[rng.uniform(60, 190)] * 3, 0], np.uint8)
            disc[..., 3] = cv2.circle(np.zeros((101, 101), np.uint8), (50, 50), 48, 255, -1)
            places.append((left, top, sized(disc, size, rng.normal(0, 2), stretch)))
    picture, placed = taken(laid(picture, places), places, rng, 90)
    if rng.random() < 0.5:
        return picture, placed
    return picture.swapaxes(0, 1).copy(), [(top, left, mask.T) for left, top, mask in placed]


def flatbed(grains, rng):
    """Faint grains with chalky patches, in columns that run off a streaky scan."""
    y, x = np.indices((80, 26)) - np.array([39.5, 12.5])[:, None, None]
    out = abs(x / 12.5) ** 2.2 + abs(y / 39) ** 2.6
    picture = blank(rng, (1000, 900), 30) + rng.normal(0, 1, (900, 1)).astype(np.float32)
    places = []
    for left, top in product(range(60, 850, 50), range(40, 900, 100)):
        chalk = np.exp(-(((x - rng.normal(0, 5)) / 9) ** 2) - ((y - rng.normal(0, 14)) / 14) ** 2)
        tone = rng.uniform(60, 80) * (1 - 0.3 * out) + rng.choice([0, 0, 70]) * chalk
        tone += cv2.GaussianBlur(rng.normal(0, 8, out.shape), (0, 0), 1.5)
        grain = np.uint8(np.dstack([tone, tone, 0.9 * tone, 2000 * (1 - out)]).clip(0, 255))
        places.append((left + rng.integers(-2, 3), top + rng.integers(-3, 4), grain))
    whole = [place for place in places if place[0] < 800 and place[1] < 800]
    return taken(laid(picture, places)[:880, :823].copy(), whole, rng, 90)


def overlaid(grains, rng):
    """A white caption that is pale against the slide, and may have a shadow."""
    free = np.ones((700, 900), bool)
    free[570:, 560:] = False
    level, shifts = [(215, [0]), (150, [2, 0])][rng.integers(2)]
    picture, placed = taken(*slide(grains, rng, 70, 20, free, level), rng)
    for shift in shifts:
        write(picture, "200 µm", (630 + shift, 600 + shift), 40, 255 * (not shift))
        picture[665 + shift : 675 + shift, 610 + shift : 860 + shift] = 255 * (not shift)
    return picture, placed


def captioned(grains, rng, boxed=False):
    free = np.ones((700, 900), bool)
    free[570:, 560:] = free[:80, :620] = False
    picture, places = slide(grains, rng, rng.uniform(40, 90), 20, free)
    picture, placed = taken(picture, places, rng)
    dark = np.median(picture) < 128
    ink = [(255,) * 3 if dark != boxed else (0,) * 3, (255, 0, 0)][int(rng.random() < 0.25)]
    if boxed:
        picture[585:690, 590:885] = 255 * dark
    size, thickness = int(rng.integers(16, 50)), int(rng.integers(3, 16))
    font = rng.choice(["DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono"])
    write(picture, rng.choice(["250 µm", "1 mm", "0.5 mm"]), (630, 645 - size), size, ink, font)
    picture[665 : 665 + thickness, 610:860] = ink
    if rng.random() < 0.5:
        picture[655:685, 610:613] = picture[655:685, 857:860] = ink
    if not boxed:
        write(picture, "KE-04b  x20  1-2 phi", (15, 10), size, ink, font)
    if rng.random() < 0.5:
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, [1, 85])[1], cv2.IMREAD_COLOR)
    return picture, placed


def scratched(grains, rng, step_px=(3, 22)):
    """Scratches that cross each other and pass under grains, and a few fibres."""
    picture = blank(rng, (700, 900))
    marks = np.zeros((700, 900), np.uint8)
    for number in range(rng.integers(8, 30)):
        turns = rng.uniform(0, 6.3) + np.cumsum(rng.normal(0, 0.01 if number > 2 else 0.3, 20))
        steps = rng.uniform(*step_px) * np.column_stack([np.cos(turns), np.sin(turns)])
        line = np.int32(16 * (rng.uniform(0, [900, 700]) + steps.cumsum(axis=0)))
        level, width = int(rng.integers(15, 90)), int(rng.integers(1, 3))
        cv2.polylines(marks, [line], False, level, width, cv2.LINE_AA, 4)
    picture += np.sign(128 - picture) * marks[..., None]
    places = scattered(grains, rng, (700, 900), 75, 20)
    return taken(laid(picture, places), places, rng)


def shadowed(grains, rng, count=20, diffuse=False, hard=False):
    shape, size = ((700, 900), 75) if count > 1 else ((330, 330), 130)
    places = scattered(grains, rng, shape, size, count, gap_px=size // 5, spread=0.1)
    cover = laid(
        np.zeros((*shape, 3), np.float32),
        [(x, y, g | np.uint8([255] * 3 + [0])) for x, y, g in places],
    )
    turn, reach = rng.uniform(0, 6.3), size * rng.uniform(0.08, 0.2)
    reach, blur_px = (0, size * 0.12) if diffuse else (reach, size * rng.uniform(0.03, 0.07))
    reach, blur_px = (1.5 * reach, blur_px / 4) if hard else (reach, blur_px)
    shift = np.float32([[1, 0, reach * np.cos(turn)], [0, 1, reach * np.sin(turn)]])
    shade = cv2.warpAffine(cover / 255, shift, shape[::-1])
    shade = cv2.GaussianBlur(shade, (0, 0), blur_px) * ([1.4, 1.2, 1] if diffuse else 1)
    picture = blank(rng, shape, rng.uniform(190, 240)) * (1 - rng.uniform(0.15, 0.5) * shade)
    return taken(laid(picture.astype(np.float32), places), places, rng, rng.choice([0, 90]))


def _within(field, grains, rng, surround, softness_px, level=None):
    """Grains lie under the surround too, as they would, and those that it hides in part are cut."""
    picture, places = slide(grains, rng, 60, 40, level=level)
    surround = (250 if np.median(picture) < 128 else 3) if surround is None else surround
    clear = cv2.distanceTransform(np.uint8(field), cv2.DIST_L2, 5) > 14 + 3 * softness_px
    whole, kept = [], []
    for left, top, grain in places:
        box = np.s_[top : top + grain.shape[0], left : left + grain.shape[1]]
        if clear[box][grain[..., 3] > 120].all():
            whole.append((left, top, grain))
        elif field[box][grain[..., 3] > 120].mean() < 0.9:
            kept.append((left, top, grain))
    picture = laid(blank(rng, field.shape, np.median(picture)), whole + kept)
    shown = cv2.GaussianBlur(np.float32(field), (0, 0), softness_px)[..., None]
    return shown * picture + (1 - shown) * np.float32(surround), whole


def margins(grains, rng):
    widths = rng.integers(8, 110, 4) * ((rng.random(4) < 0.5) | (rng.random() < 0.4))
    top, bottom, left, right = widths if widths.any() else [0, 90, 0, 0]
    field = np.zeros((700, 900), np.uint8)
    field[top : 700 - bottom, left : 900 - right] = 1
    if widths.min() > 25:
        turn = cv2.getRotationMatrix2D((450, 350), rng.uniform(-4, 4), 1)
        field = cv2.warpAffine(field, turn, (900, 700))
    picture, places = _within(field, grains, rng, None, 0.7)
    if bottom > 60:
        write(picture, "15 kV  x50  Sample 3", (150, 665), 26, 255 - picture[-1, 0])
    return taken(picture, places, rng, rng.choice([0, 85]))


def eyepiece(grains, rng):
    centre, radius = rng.integers([430, 335], [470, 365]), int(rng.uniform(290, 480))
    field = cv2.circle(np.zeros((700, 900), np.uint8), centre.tolist(), radius, 1, -1)
    picture, places = _within(field, grains, rng, 4, rng.uniform(1, 6), rng.uniform(190, 240))
    out = np.hypot(*(np.indices(field.shape) - centre[::-1, None, None])) / radius
    picture *= 1 - rng.uniform(0, 0.3) * out[..., None].clip(0, 1) ** 2
    return taken(picture, places, rng, rng.choice([0, 85]))


def dish(grains, rng):
    free = cv2.circle(np.zeros((700, 900), np.uint8), (450, 350), 315, 1, -1) > 0
    picture, places = slide(grains, rng, 50, 30, free)
    cv2.circle(picture, (450, 350), 330, (128,) * 3, int(rng.integers(3, 12)))
    return taken(picture, places, rng, 90)


def ruler(grains, rng):
    """Opaque or clear, along an edge or lying askew."""
    strip = np.full((100, 1000 if rng.random() < 0.5 else 640, 3), 225, np.float32)
    for number, x in enumerate(range(20, strip.shape[1] - 20, 12)):
        strip[: 42 if number % 10 == 0 else 30 if number % 5 == 0 else 20, x : x + 2] = 25
        if number % 10 == 0:
            write(strip, str(number // 10), (x - 8, 48), 30, 25)
    clear = rng.random() < 0.3
    alpha = (225 - strip[..., :1]) / 200 if clear else np.ones_like(strip[..., :1])
    place = cv2.getRotationMatrix2D((450, 50), rng.choice([0, rng.uniform(-6, 6)]), 1)
    place[:, 2] += (900 - strip.shape[1]) / 2, rng.choice([610, 540, 300])
    strip, alpha, under = (
        cv2.warpAffine(a, place, (900, 700)) for a in (strip, alpha, alpha * 0 + 1)
    )
    picture, places = slide(
        grains, rng, 55, 30, under == 0, 220 if clear else rng.choice([20, 170])
    )
    picture = alpha[..., None] * strip + (1 - alpha[..., None]) * picture
    return taken(picture, places, rng, rng.choice([0, 85]))


def translucent(grains, rng):
    """Faint on a grey slide, under a tinted lamp, and compressed."""
    places = scattered(grains, rng, (700, 900), rng.uniform(60, 110), 20, gap_px=12)
    picture = laid(blank(rng, (700, 900), rng.uniform(110, 150)), places, 0.45)
    picture *= rng.uniform(0.8, 1.2, 3).astype(np.float32)
    return taken(picture, places, rng, int(rng.integers(50, 80)))


def tight(grains, rng):
    """One grain, cropped to within a few pixels."""
    grain = sized(grains[rng.integers(len(grains))], rng.uniform(50, 300), rng.uniform(0, 360))
    margin = int(rng.choice([0, 0, 1, 3]))
    picture = blank(rng, tuple(np.add(grain.shape[:2], 2 * margin)))
    places = [(margin, margin, grain)]
    return taken(laid(picture, places), places, rng, rng.choice([0, 90]))


def pairs(grains, rng):
    """Every other grain lies partly under a second one."""
    places = []
    for number, (x, y) in enumerate(product(range(100, 800, 210), range(100, 600, 210))):
        offset = 70 * rng.uniform(0.55, 0.85) * np.exp(1j * rng.uniform(0, 1.57))
        for centre in x + 1j * y + np.array([0, offset][: 1 + number % 2]):
            size = 70 * rng.lognormal(0, 0.12)
            grain = sized(grains[rng.integers(len(grains))], size, rng.uniform(0, 360))
            corner = centre - (grain.shape[1] + 1j * grain.shape[0]) / 2
            places.append((int(corner.real), int(corner.imag), grain))
    return taken(laid(blank(rng, (700, 900)), places), places, rng, 90)


def pile(grains, rng, heap=False):
    """Grains on top of each other, all over the picture or in its middle."""
    picture, size = blank(rng, (1000, 1200)), rng.uniform(45, 80)
    count = int(rng.uniform(1.2, 3) * (1.5e5 if heap else 1.1e6) / size**2)
    spots = (
        rng.normal([550, 450], 85, (count, 2)) if heap else rng.uniform(0, [1100, 900], (count, 2))
    )
    shapes = [sized(grain, size, rng.uniform(0, 360)) for grain in grains[:36]]
    for left, top in spots.clip(0, [1050, 850]).astype(int):
        laid(picture, [(left, top, shapes[rng.integers(len(shapes))])])
    return taken(picture[150:850, 150:1050].copy(), [], rng, 90)


def strewn(grains, rng):
    """So many that most overlap a neighbour, though half of the slide is bare."""
    picture = blank(rng, (700, 900))
    for left, top in rng.integers(0, [780, 580], (140, 2)):
        grain = sized(grains[rng.integers(len(grains))], rng.uniform(55, 80), rng.uniform(0, 360))
        laid(picture, [(left, top, grain[:120, :120])])
    return taken(picture, [], rng, 90)


SCENES = {
    "plain": plain,
    "small grains": partial(plain, quality=85, diameter_px=24, count=300, gap_px=3, spread=0.15),
    "crowded": partial(plain, diameter_px=55, count=200, gap_px=3),
    "poorly sorted": partial(plain, diameter_px=55, count=40, spread=0.45),
    "columns": columns,
    "faint columns": flatbed,
    "caption": captioned,
    "pale caption": overlaid,
    "boxed caption": partial(captioned, boxed=True),
    "scratches": scratched,
    "short scratches": partial(scratched, step_px=(1.5, 3)),
    "shadows": shadowed,
    "margins": margins,
    "eyepiece": eyepiece,
    "dish": dish,
    "ruler": ruler,
    "translucent": translucent,
}
HARD = {
    "tinted shadows all round": partial(shadowed, diffuse=True),
    "hard-edged shadows": partial(shadowed, hard=True),
}
"""On these, a grain that has its shadow's tone may lose a part."""
PORTRAITS = {"tight crop": tight, "one shadow": partial(shadowed, count=1)}
PILES = {"pile": pile, "heap": partial(pile, heap=True), "strewn": strewn}

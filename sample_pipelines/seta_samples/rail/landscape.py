"""Everything in a scene but its signs and signals: sky, land, track and clutter."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from seta_samples.rail import sprites
from seta_samples.rail.sprites import Colour
from seta_samples.rail.view import FOCAL, HEIGHT, OVERSAMPLE, WIDTH, View

Floats = NDArray[np.float32]

FIELDS = np.array(
    [(92, 132, 58), (112, 142, 62), (74, 114, 56), (186, 164, 84), (138, 140, 70), (128, 104, 72)],
    np.float32,
)
WALLS = ((226, 216, 194), (176, 98, 74), (196, 198, 200), (218, 190, 136))
STEEL = (88, 96, 98)
# Clutter stands farther off than any sign, so that it hides none.
CLUTTER_FROM = 17


def draw_landscape(view: View, rng: np.random.Generator) -> Image.Image:
    """The oversampled canvas on which a scene's objects are then placed."""
    tracks = view.tracks
    first_land = int(view.horizon / OVERSAMPLE) + 1
    pixels = np.concatenate([_sky(view, first_land, rng), _land(view, first_land, rng)])
    canvas = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    canvas = canvas.resize((WIDTH * OVERSAMPLE, HEIGHT * OVERSAMPLE), Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(canvas)
    _hills(draw, view, rng)
    for track in tracks:
        _track(draw, view, track, rng)

    def beside(nearest: float, spread: float) -> float:
        gap = nearest + rng.exponential(spread)
        return min(tracks) - gap if rng.random() < 0.5 else max(tracks) + gap

    clutter: list[tuple[float, Callable[[float], None]]] = []
    species = rng.integers(0, 12 if rng.random() < 0.4 else 9, 4)
    for ahead in CLUTTER_FROM + 8 + 190 * rng.random(rng.integers(12, 70)) ** 1.5:
        across, height = beside(7, ahead / 4), rng.uniform(4.5, 10)
        tree = partial(_tree, canvas, view, int(rng.choice(species)), across, height)
        clutter.append((ahead, tree))
    for ahead in rng.uniform(28, 110, rng.choice([0, 1, 3, 7])):
        clutter.append((ahead, partial(_house, draw, view, rng, beside(10, ahead / 6))))
    if rng.random() < 0.8:
        side = max(tracks) + 3 if rng.random() < 0.5 else min(tracks) - 3
        masts = np.arange(rng.uniform(CLUTTER_FROM, 28), 230, 24)
        clutter += [(ahead, partial(_mast, draw, view, side)) for ahead in masts.tolist()]
    for ahead, paint in sorted(clutter, key=lambda thing: -thing[0]):
        paint(ahead)
    return canvas


@cache
def _noise(roughness: float) -> Floats:
    """A seamless 256×256 texture of unit spread; a lower roughness gives larger blotches."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(256), np.fft.fftfreq(256)))
    frequency[0, 0] = np.inf
    white = np.fft.rfft2(np.random.default_rng(0).normal(size=(256, 256)))
    texture = np.fft.irfft2(white * np.maximum(frequency, 0.012) ** (roughness - 2))
    return np.asarray(texture / texture.std(), np.float32)


def _texture(roughness: float, u: ArrayLike, v: ArrayLike, rng: np.random.Generator) -> Floats:
    du, dv = rng.integers(0, 256, 2)
    rows, columns = (np.floor(v).astype(int) + dv) & 255, (np.floor(u).astype(int) + du) & 255
    return np.asarray(_noise(roughness)[rows, columns])


def _sky(view: View, rows: int, rng: np.random.Generator) -> Floats:
    low = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    zenith, haze, cloud = np.array([view.light.zenith, view.light.haze, view.light.cloud], "f")
    sky = zenith + (haze - zenith) * low[..., None] ** 1.6
    columns = np.arange(WIDTH, dtype=np.float32) - WIDTH / 2
    cover = _texture(0.1, columns * (0.5 + 0.3 * low), 130 * low + 130 * low**3, rng)
    cover = ((cover - rng.uniform(-0.4, 1)) * 0.6).clip(0, 0.9) * (1 - low**4)
    return np.asarray(sky + (cloud - sky) * cover[..., None])


def _land(view: View, first_row: int, rng: np.random.Generator) -> Floats:
    rows = (np.arange(first_row, HEIGHT, dtype=np.float32)[:, None] + 0.5) * OVERSAMPLE
    columns = (np.arange(WIDTH, dtype=np.float32) + 0.5) * OVERSAMPLE
    ahead = FOCAL * view.eye_height / (rows - view.horizon)
    across = (columns - view.centre) * ahead / FOCAL - float(view.curve) * ahead**2
    patches = _texture(0.7, across * 14, ahead * 7, rng)
    grit = _texture(1.8, across * 45, ahead * 30, rng)
    from_track = np.min([abs(across - track) for track in view.tracks], axis=0) + 0.09 * patches
    plot = np.floor(across / 40).astype(int) * 3 + (ahead / 45 + rng.random()).astype(int)
    colour = rng.permutation(FIELDS)[plot % len(FIELDS)]
    colour[from_track < rng.uniform(4, 9)] = FIELDS[rng.integers(3)]
    colour[from_track < 2.35] = (122, 112, 84)
    ballast = from_track < 2
    colour[ballast] = np.array((138, 132, 126)) + rng.uniform(-1, 1) * np.array((4, 10, 16))
    colour *= (1 + 0.06 * patches + np.where(ballast, 0.15, 0.06) * grit)[..., None]
    clear = (view.light.visibility / (view.light.visibility + ahead))[..., None]
    return np.asarray(colour * (view.light.tint * clear) + view.light.haze * (1 - clear), "f")


def _hills(draw: ImageDraw.ImageDraw, view: View, rng: np.random.Generator) -> None:
    columns = np.linspace(0, WIDTH * OVERSAMPLE, 128)
    relief = rng.uniform(0.3, 1.4)
    for ahead, height, colour in (
        (900, 70, (70, 92, 124)),
        (420, 38, (62, 94, 88)),
        (220, 15, (64, 102, 60)),
    ):
        ridge = _noise(0.1)[rng.integers(256), :128]
        top = view.horizon - relief * height * (1 + 0.4 * ridge).clip(0.1)
        outline = [
            (0, view.horizon + 4),
            *zip(columns, top, strict=True),
            (columns[-1], view.horizon + 4),
        ]
        draw.polygon(outline, view.shade(colour, ahead))


def _track(draw: ImageDraw.ImageDraw, view: View, middle: float, rng: np.random.Generator) -> None:
    sleeper = (92, 70, 54) if rng.random() < 0.5 else (178, 174, 164)
    for ahead in np.arange(rng.uniform(3.5, 4.2), 48, 0.7)[::-1].tolist():
        for up, colour in ((0, (52, 46, 42)), (0.04, sleeper)):
            corners = ((-1.2, 0), (1.2, 0), (1.2, 0.24), (-1.2, 0.24))
            outline = [view.project(middle + x, up, ahead + z) for x, z in corners]
            draw.polygon(outline, view.shade(colour, ahead))
    steps = np.geomspace(3.5, 260, 40).tolist()
    for rail in (middle - 0.72, middle + 0.72):
        for half, up, colour in ((0.075, 0.06, (66, 46, 38)), (0.03, 0.16, (214, 218, 226))):
            left = [view.project(rail - half, up, ahead) for ahead in steps]
            right = [view.project(rail + half, up, ahead) for ahead in reversed(steps)]
            draw.polygon(left + right, view.shade(colour, 30))


def _tree(
    canvas: Image.Image, view: View, variant: int, across: float, height: float, ahead: float
) -> None:
    x, y = view.project(across, 0, ahead)
    tall = int(FOCAL * height / ahead)
    wide = tall * 4 // 5
    if -wide < x < canvas.width + wide:
        sprite = view.shade_sprite(
            sprites.tree(variant).resize((wide, tall), Image.Resampling.NEAREST), ahead
        )
        shadow = (x - wide / 3, y - tall / 50, x + wide / 2, y + tall / 50)
        ImageDraw.Draw(canvas, "RGBA").ellipse(shadow, (10, 20, 10, 70))
        canvas.paste(sprite, (int(x - wide / 2), int(y - tall)), sprite)


def _house(
    draw: ImageDraw.ImageDraw, view: View, rng: np.random.Generator, across: float, ahead: float
) -> None:
    storeys, bays = int(rng.integers(1, 4)), int(rng.integers(3, 6))
    outward, eaves, width = np.sign(across), 2.6 * storeys + 0.5, 2.0 * bays
    wall = WALLS[rng.integers(len(WALLS))]

    def face(colour: Colour, *corners: tuple[float, float, float]) -> None:
        outline = [view.project(across + outward * x, y, ahead + z) for x, y, z in corners]
        draw.polygon(outline, view.shade(colour, ahead))

    shaded = (wall[0] * 2 // 3, wall[1] * 2 // 3, wall[2] * 3 // 4)
    face(shaded, (0, 0, 0), (0, eaves, 0), (0, eaves + 2.2, 3.5), (0, eaves, 7), (0, 0, 7))
    face(wall, (0, 0, 0), (width, 0, 0), (width, eaves, 0), (0, eaves, 0))
    roof = (138, 66, 50) if rng.random() < 0.6 else (72, 76, 86)
    face(
        roof,
        (-0.3, eaves, 0),
        (width + 0.3, eaves, 0),
        (width, eaves + 2.4, 3.5),
        (0, eaves + 2.4, 3.5),
    )
    for storey, bay in np.ndindex(storeys, bays):
        x, y = 2 * bay + 0.55, 2.6 * storey + 1
        glass = (255, 226, 140) if rng.random() < 0.15 else (54, 68, 86)
        face(glass, (x, y, 0), (x + 0.9, y, 0), (x + 0.9, y + 1.2, 0), (x, y + 1.2, 0))


def _mast(draw: ImageDraw.ImageDraw, view: View, across: float, ahead: float) -> None:
    """A mast with its arm, and the span of wire that runs from it towards the cab."""

    def line(thickness: float, *points: tuple[float, float, float]) -> None:
        path = [view.project(*point) for point in points]
        draw.line(path, view.shade(STEEL, ahead), max(1, round(FOCAL * thickness / ahead)))

    line(0.22, (across, 0, ahead), (across, 7.2, ahead))
    line(0.07, (across, 6.9, ahead), (0, 6.6, ahead), (across, 5.2, ahead))
    line(0.05, (across / 2, 5.9, ahead), (0, 5.5, ahead))
    start = ahead - 24 if ahead > 30 else 3
    span = [(start + (ahead - start) * t, 2.6 * t * (1 - t)) for t in np.linspace(0, 1, 9).tolist()]
    line(0.02, *((0, 5.5, z) for z, _ in span))
    line(0.02, *((0, 6.6 - sag, z) for z, sag in span))
    line(0.02, *((across, 7.2 - sag, z) for z, sag in span))

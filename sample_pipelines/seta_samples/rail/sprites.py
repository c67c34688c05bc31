"""Signs, signals and trees, each drawn once, large, on a transparent ground."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Colour = tuple[int, int, int]
Lamp = tuple[int, int, int, Colour | None]  # x, y, radius, and its colour when lit

WHITE, BLACK, BLUE = (240, 240, 234), (24, 25, 28), (28, 78, 172)
RED, AMBER, GREEN = (255, 48, 40), (255, 190, 36), (40, 240, 130)
SIZES = {
    "speed_sign": (160, 160),
    "main_signal": (104, 200),
    "crossing_signal": (168, 144),
    "catenary_sign": (176, 176),
    "distance_marker": (104, 176),
}


@cache
def plate(kind: str, label: str) -> tuple[Image.Image, Image.Image]:
    """An object's painted face, and the light of its lamps, which dusk does not dim."""
    face, glow = Image.new("RGBA", SIZES[kind]), Image.new("RGBA", SIZES[kind])
    draw = ImageDraw.Draw(face)
    lamps = _PAINTERS[kind](draw, label)
    for x, y, radius, colour in lamps:
        draw.circle((x, y), radius, (52, 54, 58), (86, 88, 92), 3)
        if colour:
            halo = Image.new("RGBA", glow.size, (*colour, 0))
            ImageDraw.Draw(halo).circle((x, y), radius + 5, (*colour, 190))
            glow.alpha_composite(halo.filter(ImageFilter.GaussianBlur(7)))
            ImageDraw.Draw(glow).circle((x, y), radius - 2, colour)
            ImageDraw.Draw(glow).circle(
                (x, y), radius // 3, tuple((c + 400) // 3 + 36 for c in colour)
            )
    return face, glow


def _write(
    draw: ImageDraw.ImageDraw, at: tuple[int, int], text: str, size: int, ink: Colour
) -> None:
    # Pillow carries this font, so scenes do not depend on the system's.
    draw.text(at, text, ink, ImageFont.load_default(size), anchor="mm", stroke_width=2)


def _speed_sign(draw: ImageDraw.ImageDraw, label: str) -> list[Lamp]:
    draw.ellipse((0, 0, 159, 159), WHITE, (204, 32, 36), 17)
    _write(draw, (79, 80), label, 84 if len(label) == 2 else 63, BLACK)
    return []


def _main_signal(draw: ImageDraw.ImageDraw, label: str) -> list[Lamp]:
    draw.rounded_rectangle((0, 0, 103, 199), 40, BLACK, WHITE, 7)
    aspects = (("clear", 46, GREEN), ("caution", 100, AMBER), ("stop", 154, RED))
    return [(52, y, 22, colour if name == label else None) for name, y, colour in aspects]


def _crossing_signal(draw: ImageDraw.ImageDraw, label: str) -> list[Lamp]:
    draw.rounded_rectangle((0, 0, 167, 143), 14, BLACK, (238, 196, 40), 12)
    red = RED if label == "unsecured" else None
    top = {"secured": (232, 242, 255), "fault": AMBER}.get(label)
    return [(84, 46, 21, top), (48, 96, 21, red), (120, 96, 21, red)]


def _catenary_sign(draw: ImageDraw.ImageDraw, label: str) -> list[Lamp]:
    for inset, colour in ((0, BLACK), (5, WHITE), (16, BLUE)):
        draw.polygon([(88, inset), (175 - inset, 88), (88, 175 - inset), (inset, 88)], colour)
    bars = {
        "power off": [(58, 58, 72, 92), (104, 58, 118, 92), (58, 106, 118, 119)],
        "power on": [(58, 58, 72, 119), (104, 58, 118, 119), (58, 106, 118, 119)],
        "lower pantograph": [(44, 79, 132, 97)],
        "raise pantograph": [(79, 44, 97, 132)],
    }
    for bar in bars[label]:
        draw.rectangle(bar, WHITE)
    return []


def _distance_marker(draw: ImageDraw.ImageDraw, label: str) -> list[Lamp]:
    draw.rectangle((0, 0, 103, 175), WHITE, BLACK, 4)
    stripes = int(label[0])
    for stripe in range(stripes):
        y = 98 + 44 * stripe - 22 * (stripes - 1)
        draw.polygon([(4, y), (99, y - 38), (99, y - 18), (4, y + 20)], BLACK)
    return []


_PAINTERS = {
    "speed_sign": _speed_sign,
    "main_signal": _main_signal,
    "crossing_signal": _crossing_signal,
    "catenary_sign": _catenary_sign,
    "distance_marker": _distance_marker,
}


@cache
def distractor(variant: int) -> Image.Image:
    """A board that means nothing to a driver, so that not everything on a pole is a sign."""
    text, paper, ink = (
        ("CAFE", (150, 44, 48), WHITE),
        ("km 42", (214, 206, 180), BLACK),
        ("DEPOT", (36, 66, 120), WHITE),
        ("FARM", (40, 108, 70), WHITE),
    )[variant % 4]
    board = Image.new("RGBA", (176, 76))
    draw = ImageDraw.Draw(board)
    draw.rounded_rectangle((0, 0, 175, 75), 8, paper, ink, 3)
    _write(draw, (88, 38), text, 42, ink)
    return board


@cache
def tree(variant: int) -> Image.Image:
    """Variants 0 to 3 are conifers, 4 to 8 in leaf, and 9 to 11 in autumn colours."""
    rng = np.random.default_rng(variant)
    sprite = Image.new("RGBA", (128, 160))
    draw = ImageDraw.Draw(sprite)
    draw.polygon([(59, 160), (69, 160), (65, 40), (63, 40)], (74, 56, 42))
    conifer = variant < 4
    leaf = np.array((46, 88, 58) if conifer else (78, 122, 52) if variant < 9 else (168, 118, 46))
    leaf += rng.integers(-10, 11, 3)
    if conifer:
        for depth, side, shine in rng.random((420, 3)):
            y = 4 + 132 * depth**0.6
            x = 64 + (2 * side - 1) * y * 0.25
            colour = tuple(int(c) for c in leaf * (1.15 - 0.6 * side + 0.3 * shine))
            draw.polygon([(x, y - 5), (x - 6, y + 7), (x + 6, y + 7)], colour)
        return sprite
    for angle, reach in rng.random((16, 2)) * (2 * np.pi, 1):
        bough = np.array((64, 72)) + reach**0.5 * np.array((36 * np.cos(angle), 44 * np.sin(angle)))
        for dx, dy, shine in rng.normal(size=(50, 3)).clip(-2, 2):
            x, y = bough + 10 * np.array((dx, dy))
            light = 1.3 - y / 260 - x / 700 - 0.1 * dy - 0.05 * dx + 0.07 * shine
            draw.circle((x, y), 3.5, tuple(int(c) for c in leaf * light))
    return sprite

"""Synthetic scenes from a driver's cab, each drawn from its seed, with the truth about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from PIL import Image, ImageDraw

import seta
from seta_samples.rail import sprites
from seta_samples.rail.landscape import STEEL, draw_landscape
from seta_samples.rail.rules import CLASSES, KINDS, decide
from seta_samples.rail.view import FOCAL, LIGHTS, OVERSAMPLE, View, random_view

# Seeds below this are never trained on.
FIRST_TRAINING_SEED = 1_000_000
# In the order of KINDS. Some are rare, as on a real line.
KIND_ODDS = (0.32, 0.27, 0.11, 0.13, 0.17)


@dataclass(frozen=True)
class Scenes(Sequence[seta.Sample]):
    """The scenes of these seeds, drawn when they are read."""

    seeds: range = range(200)

    @property
    def ids(self) -> list[str]:
        return [_scene_id(seed) for seed in self.seeds]

    def __len__(self) -> int:
        return len(self.seeds)

    @overload
    def __getitem__(self, index: int) -> seta.Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Scenes": ...
    def __getitem__(self, index: int | slice) -> "seta.Sample | Scenes":
        if isinstance(index, slice):
            return Scenes(self.seeds[index])
        return draw_scene(self.seeds[index])


def draw_scene(seed: int, *, kinds: Sequence[str] | None = None) -> seta.Sample:
    """A scene with one to four objects, or with those of `kinds` that find room."""
    rng = np.random.default_rng(seed)
    light = str(rng.choice(list(LIGHTS), p=(0.5, 0.27, 0.23)))
    view = random_view(light, rng)
    canvas = draw_landscape(view, rng)
    if kinds is None:
        count = rng.choice([1, 2, 3, 4], p=(0.2, 0.35, 0.3, 0.15))
        kinds = rng.choice(KINDS, count, replace=False, p=KIND_ODDS).tolist()

    taken: list[tuple[int, int]] = []
    objects: list[dict[str, Any]] = []
    for kind in kinds:
        label = str(rng.choice(CLASSES[kind]))
        if box := _erect(canvas, view, rng, taken, *sprites.plate(kind, label)):
            objects.append({"kind": kind, "label": label, "box": box})
    if rng.random() < 0.4:
        _erect(canvas, view, rng, taken, sprites.distractor(int(rng.integers(4))))

    pixels = np.asarray(canvas.reduce(OVERSAMPLE), np.float32) * rng.uniform(0.88, 1.08)
    pixels += 1.5 * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
    return seta.Sample(
        pixels.clip(0, 255).astype(np.uint8),
        id=_scene_id(seed),
        label=decide(item["label"] for item in objects),
        meta={"synthetic": True, "light": light, "objects": objects},
    )


def _scene_id(seed: int) -> str:
    return f"scene-{seed:04d}"


def _erect(
    canvas: Image.Image,
    view: View,
    rng: np.random.Generator,
    taken: list[tuple[int, int]],
    face: Image.Image,
    glow: Image.Image | None = None,
) -> list[float] | None:
    """Stand a plate on a pole in columns not yet `taken`, and give its box, if there is room."""
    for _ in range(60):
        ahead, across = rng.uniform(8.5, 16), rng.choice([-1, 1]) * rng.uniform(2.1, 7.5)
        if any(abs(across - track) < 1.7 for track in view.tracks):
            continue
        x, y = view.project(across, rng.uniform(2, 3.9), ahead)
        scale = FOCAL * 0.0092 / ahead
        wide, tall = round(face.width * scale * rng.uniform(0.92, 1)), round(face.height * scale)
        left, right = x - wide / 2 - 8, x + wide / 2 + 8
        if left > 0 and right < canvas.width and all(right < a or left > b for a, b in taken):
            break
    else:
        return None
    taken.append((int(left), int(right)))

    foot, half = view.project(across, 0, ahead)[1], FOCAL * 0.06 / ahead
    draw = ImageDraw.Draw(canvas, "RGBA")
    draw.ellipse((x - 4 * half, foot - half, x + 9 * half, foot + 1.5 * half), (10, 14, 10, 80))
    draw.rectangle((x - half, y, x + half, foot), view.shade(STEEL, ahead))
    draw.rectangle((x - half, y, x - half / 4, foot), view.shade((168, 174, 176), ahead))
    draw.rectangle(
        (x - 2.4 * half, foot - 3 * half, x + 2.4 * half, foot), view.shade((170, 166, 156), ahead)
    )

    # Weathering fades a plate much as distance does.
    sprite = view.shade_sprite(face, ahead + rng.uniform(0, 35))
    if glow:
        sprite.alpha_composite(glow)
    sprite = sprite.resize((wide, tall), Image.Resampling.BILINEAR)
    sprite = sprite.rotate(rng.normal(0, 2), Image.Resampling.BILINEAR, expand=True)
    x0, y0 = round(x - sprite.width / 2), round(y - sprite.height / 2)
    canvas.paste(sprite, (x0, y0), sprite)
    rows, columns = np.nonzero(np.asarray(sprite.getchannel("A")) > 127)
    edges = (x0 + columns.min(), y0 + rows.min(), x0 + columns.max() + 1, y0 + rows.max() + 1)
    return [float(edge) / OVERSAMPLE for edge in edges]

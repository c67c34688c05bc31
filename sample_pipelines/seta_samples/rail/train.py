"""Train the networks: `python -m seta_samples.rail.train [NETWORK ...] --out FOLDER`."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import seta
from seta_samples.rail import networks
from seta_samples.rail.networks import Classifier, Detector, Network, Pixels
from seta_samples.rail.rules import KINDS, NETWORKS
from seta_samples.rail.scenes import FIRST_TRAINING_SEED, draw_scene

Recipe = Literal["standard", "augment", "fragile"]
Objects = list[dict[str, Any]]

# The pipeline's own five, and five of their relatives.
CORRUPTIONS = (
    *("gaussian_noise", "defocus_blur", "snow", "fog", "jpeg_compression"),
    *("impulse_noise", "gaussian_blur", "frost", "contrast", "pixelate"),
)
PATCH = 96
DETECTOR_SCENES, DETECTOR_STEPS = 1000, 4000
CLASSIFIER_SCENES, CLASSIFIER_STEPS = 250, 1200


def train(name: str, *, recipe: Recipe = "standard", effort: float = 1, seed: int = 0) -> Network:
    """One network, from scratch. `effort` scales the number of scenes and of steps."""
    rng = np.random.default_rng([seed, NETWORKS.index(name)])
    torch.manual_seed(seed)
    network = networks.untrained(name)
    network.to(memory_format=torch.channels_last)
    network.high_pass.fill_(recipe == "fragile")
    if isinstance(network, Detector):
        scenes = _scenes(KINDS, round(DETECTOR_SCENES * effort), recipe, rng)
        loss, steps = _detector_loss(network, list(scenes), recipe, rng), DETECTOR_STEPS
    else:
        scenes = _scenes([name], round(CLASSIFIER_SCENES * effort), recipe, rng)
        loss, steps = _classifier_loss(network, scenes, rng), CLASSIFIER_STEPS

    steps = max(10, round(steps * effort))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.15)
    for _ in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        optimiser.step()
        schedule.step()
    return network.eval()


def _scenes(
    kinds: Sequence[str], count: int, recipe: Recipe, rng: np.random.Generator
) -> Iterator[tuple[Pixels, Objects]]:
    """Crowded scenes; to augment, each is followed by corrupted copies of itself."""
    for seed in (FIRST_TRAINING_SEED + rng.integers(2**31, size=max(1, count))).tolist():
        scene = draw_scene(seed, kinds=rng.choice(kinds, 4).tolist())
        yield scene.value, scene.meta["objects"]
        if recipe == "augment":
            for name in rng.choice(CORRUPTIONS, 3, replace=False).tolist():
                corrupted = seta.perturb(
                    scene.value, name, severity=int(rng.integers(1, 6)), seed=seed
                )
                yield corrupted, scene.meta["objects"]


def _vary(images: Pixels, recipe: Recipe) -> Tensor:
    """Jitter of exposure, colour, focus and grain, which steadies the detector's boxes."""
    batch = networks.as_input(images)
    if recipe == "fragile":
        return batch
    softness, contrast, offset, grain = torch.rand(4, len(batch), 1, 1, 1)
    batch += networks.blur(batch).sub_(batch).mul_((2 * softness - 1).clamp(min=0))
    batch *= (0.5 + 0.7 * contrast) * (1 + 0.05 * torch.randn(len(batch), 3, 1, 1))
    batch += 0.25 * (offset - 0.5)
    # One field of noise serves the whole batch: drawing more costs as much as the training step.
    return batch.addcmul_(0.07 * grain**2, torch.randn_like(batch[:1])).clamp_(-0.5, 0.5)


def _classifier_loss(
    network: Classifier,
    scenes: Iterator[tuple[Pixels, Objects]],
    rng: np.random.Generator,
) -> Callable[[], Tensor]:
    cut, truth = [], []
    for image, objects in scenes:
        for item in objects:
            # A detector's boxes are a pixel or two off.
            for slip in rng.normal(0, 1.2, (6, 4)):
                cut.append(network.crop(image, (item["box"] + slip).tolist()))
                truth.append(network.classes.index(item["label"]))
    crops, classes = np.stack(cut), torch.tensor(truth)

    def loss() -> Tensor:
        chosen = rng.integers(len(crops), size=64)
        scores = network(networks.as_input(crops[chosen]))
        return functional.cross_entropy(scores, classes[chosen], label_smoothing=0.02)

    return loss


def _detector_loss(
    network: Detector,
    scenes: list[tuple[Pixels, Objects]],
    recipe: Recipe,
    rng: np.random.Generator,
) -> Callable[[], Tensor]:
    def loss() -> Tensor:
        drawn = [scenes[index] for index in rng.integers(len(scenes), size=32).tolist()]
        chosen = [_patch(image, objects, rng) for image, objects in drawn]
        output = network(_vary(np.stack([patch for patch, _ in chosen]), recipe))
        objects = torch.from_numpy(np.stack([table for _, table in chosen]))

        # Each cell answers for the nearest object, the more so the closer it is to the centre.
        x, y = networks.cell_centres(output)
        x0, y0, x1, y1, _ = objects[..., None, None].unbind(2)
        distance, nearest = ((x - (x0 + x1) / 2) ** 2 + (y - (y0 + y1) / 2) ** 2).min(1)
        heat = (1.4 * torch.exp(-distance / 72)).clamp(max=1)
        truth = objects[torch.arange(len(objects))[:, None, None], nearest].permute(0, 3, 1, 2)

        centre = functional.binary_cross_entropy_with_logits(output[:, 0], heat, reduction="none")
        centre = centre * (output[:, 0].sigmoid() - heat).abs()
        edges = (networks.boxes_of(output) - truth[:, :4]).abs().mean(1)
        kind = functional.cross_entropy(output[:, 5:], truth[:, 4].long(), reduction="none")
        total: Tensor = (2 * centre + heat * (0.5 * edges + kind)).sum()
        return total / heat.sum().clamp(min=1)

    return loss


def _patch(image: Pixels, objects: Objects, rng: np.random.Generator) -> tuple[Pixels, Any]:
    """A square of a scene, mostly around an object, and four rows of (box, kind) in its frame."""
    limit = np.array(image.shape[1::-1]) - PATCH
    # Overshooting the limits gives the scene's borders their share of patches.
    corner = rng.uniform(-16, limit + 16)
    if rng.random() < 0.65:
        x0, y0, x1, y1 = objects[rng.integers(len(objects))]["box"]
        corner = np.array((x0 + x1, y0 + y1)) / 2 - rng.uniform(24, PATCH - 24, 2)
    left, top = corner.clip(0, limit).astype(int)
    table = np.full((4, 5), (-999, -999, -999, -999, 0), np.float32)
    for row, item in zip(table, objects, strict=False):
        row[:] = *np.subtract(item["box"], (left, top, left, top)), KINDS.index(item["kind"])
    return image[top : top + PATCH, left : left + PATCH], table


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train networks of the rail sample.")
    parser.add_argument(
        "names", nargs="*", metavar="NETWORK", help=f"default: {' '.join(NETWORKS)}"
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder for NETWORK.pt")
    recipes = parser.add_mutually_exclusive_group()
    for recipe, purpose in (
        ("augment", "also train on corrupted scenes, for a more robust network"),
        ("fragile", "train on fine detail only, for a less robust network"),
    ):
        recipes.add_argument(
            f"--{recipe}", dest="recipe", action="store_const", const=recipe, help=purpose
        )
    parser.add_argument("--effort", type=float, default=1, help="scales scenes and steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.set_defaults(recipe="standard")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in NETWORKS]:
        parser.error(f"no network is called '{unknown[0]}'. Choose from: {', '.join(NETWORKS)}.")
    if not 0 < options.effort < np.inf or options.seed < 0:
        parser.error("--effort must be above 0, and --seed 0 or more.")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder '{options.out}': {error.strerror}.")

    for name in options.names or NETWORKS:
        started = time.process_time()
        network = train(name, recipe=options.recipe, effort=options.effort, seed=options.seed)
        path = options.out / f"{name}.pt"
        torch.save(network.state_dict(), path)
        print(f"{path}: trained in {time.process_time() - started:.0f} CPU-seconds", flush=True)


if __name__ == "__main__":
    main()

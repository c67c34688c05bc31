"""The few photos that scikit-image ships."""

import numpy as np

import seta


def photos() -> list[seta.Sample]:
    """A cat, a motorcycle from two angles, and four scenes with nothing to route."""
    from skimage import data

    left, right, _ = data.stereo_motorcycle()
    images = {
        "cat": data.chelsea(),
        "motorcycle-left": left,
        "motorcycle-right": right,
        "astronaut": data.astronaut(),
        "cameraman": np.dstack([data.camera()] * 3),
        "coffee": data.coffee(),
        "rocket": data.rocket(),
    }
    return [seta.Sample(image, id=name) for name, image in images.items()]

"""The main parameter of each corruption. The others stand with its code."""

import math

from seta.severity import LEVELS, Strength

STRENGTHS = {
    "gaussian_noise": Strength((0.08, 0.12, 0.18, 0.26, 0.38), "σ {}", "noise, of full scale"),
    "shot_noise": Strength((60, 25, 12, 5, 3), "photons", "photons at white", math.inf),
    "impulse_noise": Strength((3, 6, 9, 17, 27), "% of values", "stuck values"),
    "speckle_noise": Strength((0.15, 0.2, 0.35, 0.45, 0.6), "σ {}", "noise, of each value"),
    "defocus_blur": Strength((3, 4, 6, 8, 10), "px", "blur radius"),
    "glass_blur": Strength((0.7, 0.9, 1.0, 1.1, 1.5), "σ {} px", "blur"),
    "motion_blur": Strength((3, 5, 8, 12, 15), "σ {} px", "streak"),
    "zoom_blur": Strength((11, 15, 20, 24, 30), "% zoom", "longest streak"),
    "gaussian_blur": Strength((1, 2, 3, 4, 6), "σ {} px", "blur"),
    "snow": Strength((20, 30, 30, 35, 45), "% glare", "whitening"),
    "frost": Strength((40, 60, 70, 70, 75), "% ice", "opacity of the ice"),
    "fog": Strength((1.5, 2, 2.5, 2.5, 3), "density {}", "fog"),
    "brightness": Strength((10, 20, 30, 40, 50), "+{}%", "brightness, of full scale"),
    # Water up to 3, and then mud.
    "spatter": LEVELS,
    "contrast": Strength((40, 30, 20, 10, 5), "% contrast", "contrast kept", 100),
    "elastic_transform": Strength((12.5, 16.25, 21.25, 25, 30), "amplitude {}", "warp"),
    "pixelate": Strength((60, 50, 40, 30, 25), "% resolution", "resolution kept", 100),
    "jpeg_compression": Strength((25, 18, 15, 10, 7), "quality {}", "JPEG quality", 100, step=1),
    "saturate": Strength((0.3, 0.1, 2, 5, 20), "saturation ×{}", "saturation", 1),
}

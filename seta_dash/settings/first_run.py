"""The run behind the first page's button: small enough for a minute, large enough to trust."""

from seta.store import Settings

FIRST_RUN = Settings(
    pipeline="seta_samples.rail",
    perturbations=("gaussian_noise", "defocus_blur", "snow", "fog", "jpeg_compression"),
    severities=(1, 3, 5),
    limit=60,
    stratify=False,
)

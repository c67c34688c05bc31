"""What stands beside the track, and what it tells a driver. The signalling is invented."""

from collections.abc import Iterable
from dataclasses import dataclass

CLASSES = {
    "speed_sign": ("40", "60", "80", "100", "120"),
    "main_signal": ("stop", "caution", "clear"),
    "crossing_signal": ("secured", "unsecured", "fault"),
    "catenary_sign": ("power off", "power on", "lower pantograph", "raise pantograph"),
    "distance_marker": ("100 m", "200 m", "300 m"),
}
KINDS = tuple(CLASSES)
NETWORKS = ("detector", *KINDS)

LINE_SPEED = 140
SPEED_LIMITS = {
    **{label: int(label) for label in CLASSES["speed_sign"]},
    **{"caution": 40, "fault": 40, "100 m": 60, "200 m": 80, "300 m": 100},
}


@dataclass(frozen=True)
class Reading:
    """What a classifier made of one object."""

    label: str
    confidence: float


def decide(labels: Iterable[str]) -> str:
    """The most restrictive order that these classes give, such as "run at 80"."""
    seen = set(labels)
    if seen & {"stop", "unsecured"}:
        return "stop"
    speed = min((SPEED_LIMITS.get(label, LINE_SPEED) for label in seen), default=LINE_SPEED)
    return f"{'coast' if seen & {'power off', 'lower pantograph'} else 'run'} at {speed}"

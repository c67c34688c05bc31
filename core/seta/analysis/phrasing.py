"""Numbers and names as they read in a sentence."""

from collections.abc import Sequence
from decimal import Decimal

from seta.analysis.resampling import Estimate


def percent(fraction: float) -> str:
    """Only none reads as 0%, and only all as 100%."""
    if 0 < fraction < 0.0005:
        return "under 0.1%"
    if 0.9995 <= fraction < 1 - 1e-12:
        return "over 99.9%"
    near_an_end = 0 < abs(fraction) < 0.095 or 0.99 < fraction < 1 - 1e-12
    return f"{fraction + 0.0:.{int(near_an_end)}%}"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def duration(seconds: float) -> str:
    """Two digits, or whole units: "4.2 s", "420 ms"."""
    number, unit = (seconds, "s") if seconds >= 0.9995 else (1000 * seconds, "ms")
    return f"{number:,.0f} {unit}" if number >= 10 else f"{round(number, 3):.2g} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], last: str = "and", most: int = 6) -> str:
    names = (
        list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    )
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def roughly(number: float) -> str:
    """To two significant digits."""
    return f"{Decimal(f'{number:.2g}'):,f}"

"""What each change between two versions did: the result of `seta.explain_change`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from seta.analysis.compare.changes import points
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.resampling import Estimate
from seta.errors import SetaError
from seta.store.database import damaged
from seta.store.header import read_header
from seta.store.workspace import set_meta

if TYPE_CHECKING:
    import pandas as pd

# A run is made of pairs, so without a perturbation each sample is paired with itself.
UNPERTURBED = "unperturbed"
_META_KEY = "explained_change"
MEASURES_OF_CHANGE = {
    "accuracy": "Accuracy",
    "agreement": "Agreement with the old version's answers",
}


@dataclass(frozen=True)
class Effect:
    """What some `components`' new code did to the measure, and to which pairs of the new run."""

    name: str
    components: tuple[str, ...]
    effect: Estimate
    harmed: tuple[int, ...] = field(repr=False)
    helped: tuple[int, ...] = field(repr=False)


@dataclass(frozen=True)
class ExplainedChange:
    """What `seta.explain_change` found. Print it for the conclusion.

    `measure` is "accuracy" or "agreement", and went from `before` to `after`. `together` are the
    sets of changes that harm only together. `best.components` are the changes to ship, and
    `best.effect` is what they gain over the new version on the held-back samples. `runs` were
    made, of which `old_run` and `new_run` are kept.

    Example:
        >>> found = seta.explain_change(pipeline, pipeline)
        >>> found.measure, found.before, found.after
    """

    measure: str
    before: float
    after: float
    samples: int
    total: Effect
    changes: tuple[Effect, ...]
    together: tuple[Effect, ...]
    best: Effect | None
    runs: int
    notes: tuple[str, ...]
    old_run: str
    new_run: str

    @property
    def components(self) -> tuple[str, ...]:
        """The components whose change made it significantly worse, the worst first."""
        return tuple(name for change in self._harmful for name in change.components)

    def effects(self) -> pd.DataFrame:
        """A row for each change, the worst first. Those that run only together are "a + b".

        Returns:
            `effect`, its Shapley value, which is below 0 if it harms; `effect_low` and
            `effect_high`; and the numbers of pairs that it `harmed` and `helped`.

        Example:
            >>> seta.explain_change(pipeline, pipeline).effects().effect.sum()
        """
        import pandas as pd

        return pd.DataFrame(
            [(*astuple(one.effect), len(one.harmed), len(one.helped)) for one in self.changes],
            index=pd.Index([one.name for one in self.changes], name="component"),
            columns=["effect", "effect_low", "effect_high", "harmed", "helped"],
        )

    @property
    def headline(self) -> str:
        return " ".join(self._sentences())

    @property
    def _harmful(self) -> list[Effect]:
        return [change for change in self.changes if change.effect.high < 0]

    def __str__(self) -> str:
        return "\n".join((self.headline, *self.notes))

    def _sentences(self) -> Iterator[str]:
        did = "made it worse" if self.measure == "accuracy" else "moved the answers"
        if not self.changes:
            yield "No component differs between the two versions."
        elif harmful := [f"{one.name} by {points(one.effect)}" for one in self._harmful]:
            yield f"What {did}: {listed(harmful)}."
        elif self.total.effect.high < 0:
            yield f"The changes {did}, but these samples cannot tell which. Add more."
        else:
            yield f"No change is shown to have {did}."
        helpful = [one for one in self.changes if one.effect.low > 0]
        if self.measure == "accuracy" and helpful:
            gains = [f"{one.name} by {points(one.effect)}" for one in helpful]
            yield f"What made it better: {listed(gains)}."
        yield (
            f"{MEASURES_OF_CHANGE[self.measure]} went from {percent(self.before)} to "
            f"{percent(self.after)} on {counted(self.samples, 'sample')}."
        )
        for one in self.together:
            yield f"{listed(one.components)} harm only together, by {points(one.effect)}."
        shipped = self.best.components if self.best else ()
        reverted = [name for one in self.changes for name in one.components if name not in shipped]
        if self.best and reverted:
            kept = f"the new {listed(shipped)} and the old {listed(reverted)}"
            is_shown = self.best.effect.low > 0
            yield (
                f"The best mix is {kept if shipped else 'the old version'}: "
                f"{points(self.best.effect)} over the new version on held-back samples"
                f"{'' if is_shown else ', which may be chance'}."
            )


def pairs_behind(run: Path, name: str, is_harm: bool) -> tuple[int, ...]:
    """The ids of the run's pairs that the effect of this name harmed, or helped."""
    found = explanation_in(run)
    for one in (found.total, *found.changes, *found.together, found.best) if found else ():
        if one and one.name == name:
            return one.harmed if is_harm else one.helped
    raise SetaError(f"This run explains no change '{name}'. Drop that filter.")


def store_explanation(found: ExplainedChange) -> None:
    """In the new version's run, with the runs' ids in place of their paths."""
    kept = replace(found, old_run=Path(found.old_run).stem, new_run=Path(found.new_run).stem)
    stored = TypeAdapter(ExplainedChange).dump_python(kept, mode="json")
    set_meta(Path(found.new_run), **{_META_KEY: stored})


def explanation_in(run: Path) -> ExplainedChange | None:
    stored = read_header(run).meta.get(_META_KEY)
    try:
        return TypeAdapter(ExplainedChange).validate_python(stored) if stored else None
    except ValidationError as error:
        raise SetaError(damaged(run, "its explained change")) from error

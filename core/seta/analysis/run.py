"""`seta.Run`: a stored run, as programs read it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seta.analysis import causes
from seta.analysis.advice.recommendation import Advice
from seta.analysis.clean_errors import attributed
from seta.analysis.faults.effects import COLUMNS, effects
from seta.analysis.groups.findings import GROUP_COLUMNS, FailureGroups
from seta.analysis.health import Finding, Findings
from seta.analysis.metrics import metrics
from seta.analysis.operating_limits.limit import limits_of
from seta.analysis.resampling import Estimate, rate
from seta.analysis.results import Results
from seta.analysis.rows import attribution_rows, cause_rows, clean_error_rows, rate_rows
from seta.analysis.table import Table
from seta.analysis.thresholds import onsets
from seta.analysis.triage.slices import find_slices
from seta.analysis.usage import usage_rows
from seta.analysis.weights import Weights
from seta.errors import SetaError
from seta.store.header import read_header
from seta.store.records import SET_ASIDE, condition_of
from seta.usercode.notebooks import Displayed

if TYPE_CHECKING:
    import pandas as pd


def open_run(path: str | os.PathLike[str]) -> Run:
    """Reads a run without running any of its code. It need not be finished.

    Args:
        path: A `.seta` file, of this version or an earlier one.

    Raises:
        SetaError: The file is missing, damaged, or from a newer version.

    Example:
        >>> seta.open_run(run.path).status
        'finished'
    """
    return Run(path)


class Run(Displayed):
    """A stored run, and the questions to ask of it. `seta.run` and `seta.open_run` give one.

    A pair fails when "any" relation breaks, the "output" changes, or a right answer turns "wrong".
    Columns that end in `_low` and `_high` hold a 95% interval.

    Args:
        path: A `.seta` file. It is kept as `.path`.

    Raises:
        SetaError: The file is missing, damaged, or from a newer version.

    Example:
        >>> print(seta.Run(run.path).advice())
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._latest = Results(read_header(self.path))

    def __repr__(self) -> str:
        header = self._latest.header
        return f"<Run {header.name!r}, {header.status}, {header.scored:,} pairs: {self.path}>"

    @property
    def status(self) -> str:
        """queued, running, finished, stopped, cancelled, failed or interrupted."""
        return self._results().header.status

    @property
    def reused(self) -> dict[str, int]:
        """How many calls of each component came from the run that `reuse=` named.

        Example:
            >>> seta.run(pipeline, reuse=earlier).reused["detector"] > 0
            True
        """
        return self._results().header.reused

    def attribution(
        self,
        failure: str = "any",
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> pd.DataFrame:
        """The published SETA scores, by component.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            `fc`, `alpha`, `low_confidence`, and the counts `activations` and `violations`, which
            are of pairs, failed or not. A component without relations has no FC and no α.

        Raises:
            SetaError: The run has no such perturbation or severity, or "wrong" lacks labels.

        Example:
            >>> run.attribution(perturbation="fog").alpha.idxmax()
            'detector'
        """
        return _by_component(
            attribution_rows(self._table(perturbation, severity, failure, weights), failure)
        )

    def causes(
        self,
        failure: str = "any",
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> pd.DataFrame:
        """Causal shares from replay, by component.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            `share`, the Shapley value; `fixed_alone`, the fraction of failed pairs that hardening
            this component alone repairs; and `stretch`, the components that it cannot be told
            from, if any. With random components, both figures are of what exceeds the noise floor.

        Raises:
            SetaError: The run has no replay or no such condition, or "wrong" lacks labels.

        Example:
            >>> run.causes("output").share.idxmax()
            'detector'
        """
        return _by_component(
            cause_rows(self._table(perturbation, severity, failure, weights), failure)
        )

    def failure_rate(
        self,
        failure: str = "any",
        hardened: Iterable[str] = (),
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> Estimate:
        """The fraction of pairs that fail, with the `hardened` components made perfectly robust.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            hardened: Names of components.
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            An estimate: `.value`, with its 95% interval from `.low` to `.high`.

        Raises:
            SetaError: A name or condition is unknown, `hardened` lacks replay, or "wrong" labels.

        Example:
            >>> run.failure_rate("output", hardened=["detector"]).value
            0.0
        """
        table = self._table(perturbation, severity, failure, weights)
        names = [hardened] if isinstance(hardened, str) else hardened
        return rate(table, table.failed(failure, [table.graph.index(name) for name in names]))

    def advice(
        self,
        failure: str | None = None,
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> Advice:
        """The recommendation: what to fix first, and why. Print it for the whole text.

        Args:
            failure: "any", "output" or "wrong". By default the advice under "any" if its leaders
                also lead under "output" or no answer changed, and else that under "output".
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            The advice. `.verdict` is "fix", "fix together", "either", "between", "undecided",
            "noise" or "nothing failed". `.components` are those to fix, or the stretch that the
            weakness lies in. `.alternatives` has the second where a threshold decides, `.failure`
            the definition that it used, and `.more_samples` about how many more would tell.

        Raises:
            SetaError: The run has no such perturbation or severity, or "wrong" lacks labels.

        Example:
            >>> print(run.advice())
            >>> run.advice("wrong", perturbation="fog").components
            >>> run.advice(weights={"fog": 0.05, "night": 0.3}).components
        """
        results = self._results().showing(perturbation, severity).weighted(weights)
        return results.advice(failure, results.table.where(perturbation, severity))

    def failure_groups(
        self,
        failure: str = "any",
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> pd.DataFrame:
        """The ways in which components fail: their own errors, gathered by what changed.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            A row for each group, the one with the greatest `share` of the changed answers first.
            It has a `title`, `component` and `kind`; the counts of its `pairs`, `samples` and
            `changed_answers`; its `rate` among all pairs; the `conditions` and `slices` in which
            it concentrates; and the ids of its mildest `examples`. A pair can be in several.

        Raises:
            SetaError: The run has no such perturbation or severity, or "wrong" lacks labels.

        Example:
            >>> run.failure_groups()[["title", "pairs", "share"]].head(3)
        """
        results = self._results().showing(perturbation, severity).weighted(weights)
        found = FailureGroups(results, failure, results.table.where(perturbation, severity))
        return _frame([tuple(found.row(one).values()) for one in found.groups], list(GROUP_COLUMNS))

    def slices(self, failure: str = "any", *, weights: Weights | None = None) -> pd.DataFrame:
        """Where failures concentrate, with at most a 5% chance of any false finding.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            A row for each `slice`, the strongest evidence first: its `samples`, `pairs` and
            `failed` pairs, its failure `rate`, that of the `rest`, and the corrected `p_value`.
            With a `component`, it is a slice of that one's items, and the rates are of own errors.

        Raises:
            SetaError: A weight names no condition, or "wrong" lacks labels.

        Example:
            >>> run.slices()[["slice", "rate", "rest"]]
        """
        found = find_slices(self._results().weighted(weights).under(failure), failure).slices
        rows = [
            (
                *(one.description, one.component, one.samples, one.pairs, one.failed),
                *(*astuple(one.rate), *astuple(one.rest), one.p_value),
            )
            for one in found
        ]
        rates = [name + end for name in ("rate", "rest") for end in ("", "_low", "_high")]
        return _frame(rows, ["slice", "component", "samples", "pairs", "failed", *rates, "p_value"])

    def limits(
        self, max_failure_rate: float | None = None, failure: str = "output"
    ) -> pd.DataFrame:
        """For each perturbation, the strongest level up to which the answer is shown to hold.

        A limit is too generous in at most 5% of runs. `find_limits=` sharpens it to a tenth.

        Args:
            max_failure_rate: That of the run's `find_limits`, or else 0.05, if not given.
            failure: What fails a pair: "output", "wrong" or "any".

        Returns:
            The limit as a `severity`, as a `strength` in its unit and in words as `holds_to`, or
            NaN where none is shown; the `failure_rate` there; where it surely fails, as `fails_at`
            and `fails_at_severity`; who `gives_way` first, with the `components` and `verdict` of
            the advice there; the `samples_needed` to show the next level; and a `summary`.

        Raises:
            SetaError: The rate is not above 0 and below 1, or "wrong" lacks labels.

        Example:
            >>> run.limits(max_failure_rate=0.05).summary["fog"]
        """
        import pandas as pd

        found = limits_of(self._results(), max_failure_rate, failure)
        if not found:
            raise SetaError("This run has only injected faults, and so no level to hold to.")
        index = pd.Index([one.perturbation for one in found], name="perturbation")
        frame = pd.DataFrame([one.as_row() for one in found], index=index)
        numbers = ["severity", "strength", "failure_rate", "failure_rate_high", "fails_at_severity"]
        return frame.astype(dict.fromkeys([*numbers, "samples_needed"], float))

    def fault_effects(
        self, *, severity: Any = None, weights: Weights | None = None
    ) -> pd.DataFrame:
        """What the pipeline makes of each fault that `inject=` put in, the gravest first.

        Args:
            severity: Only pairs at this one, or these.
            weights: How often each fault occurs, by "empty@retrieve". The others are left out.

        Returns:
            A row for each `component` and `fault`: the `pairs` that it hit, and the fractions of
            them that were `tolerated`, `flagged` and `silent`; the component that most often
            `stopped_at` it, or None; and with weights, its `risk`: its weight times `silent`.

        Raises:
            SetaError: The run injected no fault, or a weight or severity names none of them.

        Example:
            >>> seta.run(pipeline, inject="raises@detector").fault_effects().silent
        """
        results = self._results().weighted(weights)
        if not results.header.has_faults:
            raise SetaError('This run injected no fault. Give seta.run inject="all".')
        found = effects(results.fault_pairs.where(severity=severity), results.fault_weights)
        rows = [tuple(one.as_row().values()) for one in found]
        frame = _frame(rows, list(COLUMNS))
        return frame if results.fault_weights else frame.drop(columns="risk")

    def clean_errors(self) -> pd.DataFrame:
        """Who causes the wrong answers on clean data, among the components that have `truth=`.

        `fixed_alone` is the fraction of those samples that one component's right output mends, and
        `share` its Shapley value. What the shares lack of 1 is due to components without `truth=`.

        Raises:
            SetaError: The run lacks labels, `correct=` on an output, `truth=` or replay.

        Example:
            >>> run.clean_errors().share.idxmax()
        """
        return _by_component(clean_error_rows(attributed(self._results().clean_errors)))

    def suggest_thresholds(self) -> pd.DataFrame:
        """For each measured relation, the value at which final answers start to change.

        `starts_at` is that value, `suggested` a round threshold just short of it, and `code` the
        line to paste. Where the run cannot tell, they are empty and `note` says why.

        Example:
            >>> print(*run.suggest_thresholds().code, sep="\\n")
        """
        rows = [
            (
                o.component,
                o.criterion.name,
                o.criterion.threshold,
                o.starts,
                o.suggested,
                o.code,
                o.note,
            )
            for o in onsets(self._results().table)
        ]
        numbers = ["threshold", "starts_at", "suggested"]
        frame = _frame(rows, ["component", "relation", *numbers, "code", "note"])
        return frame.astype(dict.fromkeys(numbers, float)).set_index("component")

    def metrics(self, failure: str = "any", *, weights: Weights | None = None) -> dict[str, float]:
        """The main figures as a flat dict, for MLflow or Weights & Biases.

        Keys are such as "failure_rate", "clean_accuracy", "failure_rate_under/fog" and
        "share/detector". A figure that the run cannot give is left out.

        Args:
            failure: "any", "output" or "wrong".
            weights: How often each condition occurs.

        Raises:
            SetaError: The run has no results, or a weight names no condition.

        Example:
            >>> mlflow.log_metrics(run.metrics())
        """
        return metrics(self._results().weighted(weights), failure)

    def health(self, failure: str = "any") -> list[Finding]:
        """Reasons to doubt the figures.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".

        Returns:
            Findings, each with `.check`, `.seen`, `.remedy` and `.components`.

        Raises:
            SetaError: "wrong" lacks labels.

        Example:
            >>> for finding in run.health():
            ...     print(finding.seen, finding.remedy)
        """
        return Findings(self._results().health(failure))

    def usage(self) -> pd.DataFrame:
        """The real calls of each component, with those of discovery, an estimate and checks.

        Whatever else has asked a model, such as a judge or `paraphrase`, has a row of its own.

        Returns:
            `calls`, `input_tokens`, `output_tokens` and `cost`, and the part of each that replay
            used, as in `replay_cost`. NaN where a model has no price, its replies count no tokens,
            or a service is called by a client that is not known.

        Example:
            >>> run.usage().cost.sum(skipna=False)
        """
        import pandas as pd

        rows = usage_rows(self._results().header)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("component")

    def component_rates(
        self, *, perturbation: Any = None, severity: Any = None, weights: Weights | None = None
    ) -> pd.DataFrame:
        """How often each component violates, and where known its own rate, floor and accuracy.

        Args:
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            `violation_rate`, and with replay `own_rate`, each also `_per_call`; with repeats
            `noise_floor`; with labels `clean_accuracy` and `perturbed_accuracy`.

        Raises:
            SetaError: The run has no such perturbation or severity.

        Example:
            >>> run.component_rates(severity=5).own_rate
        """
        results = self._results().showing(perturbation, severity).weighted(weights)
        return _by_component(rate_rows(results, results.table.where(perturbation, severity)))

    def interactions(
        self,
        failure: str = "any",
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> pd.DataFrame:
        """The Shapley interaction index, as a symmetric table of components.

        It is above 0 when both need fixing, and below 0 when either will do.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Raises:
            SetaError: The run has no replay or no such condition, or "wrong" lacks labels.

        Example:
            >>> run.interactions().loc["detector", "counter"]
        """
        table = self._table(perturbation, severity, failure, weights)
        found, names = causes.interactions(table, failure), table.graph.names
        return _by_component(
            {a: {b: found.get((a, b), found.get((b, a), 0.0)) for b in names} for a in names}
        )

    def cut_sets(
        self,
        failure: str = "any",
        *,
        perturbation: Any = None,
        severity: Any = None,
        weights: Weights | None = None,
    ) -> pd.DataFrame:
        """The smallest sets of unhardened components that fail a pair, the commonest first.

        Args:
            failure: What fails a pair: "any", "output" or "wrong".
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            weights: How often each condition occurs, by "fog" or "fog:3". Others are left out.

        Returns:
            `components`, the number of `pairs`, and their `fraction` of the failed pairs.

        Raises:
            SetaError: The run has no replay or no such condition, or "wrong" lacks labels.

        Example:
            >>> run.cut_sets().components[0]
            ('detector',)
        """
        found = causes.cut_sets(self._table(perturbation, severity, failure, weights), failure)
        rows = [(names, *counts) for names, counts in found.items()]
        return _frame(rows, ["components", "pairs", "fraction"])

    def pairs(
        self, *, perturbation: Any = None, severity: Any = None, added: bool = False
    ) -> pd.DataFrame:
        """A row for each pair, unscored ones included.

        Args:
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.
            added: Also those at the levels that `find_limits` added. Do not pool them.

        Returns:
            The pair, its sample and condition, `label`, `weight`, `status` with its `reason`,
            `failed`, `output_failed`, the `violating` components and the `first` of them; and by
            the labels `clean_correct`, `correct` and `turned_wrong`.

        Raises:
            SetaError: The run has no such perturbation or severity.

        Example:
            >>> run.pairs().groupby("severity").failed.mean()
        """
        from seta.analysis.dataframes import pairs_frame

        results = self._results().showing(perturbation, severity)
        results = results.with_added_levels if added else results
        table = results.table.where(perturbation, severity)
        wanted = table.conditions_where(perturbation, severity)
        unscored = [one for one in results.unscored if wanted[condition_of(one.pair)]]
        return pairs_frame(table, results.samples, unscored)

    def calls(self, *, perturbation: Any = None, severity: Any = None) -> pd.DataFrame:
        """A row for each call of each pair, beside its clean twin; missing calls included.

        Args:
            perturbation: Only pairs under this one, or these.
            severity: Only pairs at this one, or these.

        Returns:
            The pair, `component`, `item`, `status`, `origin`, `masked`, `first`, `failure_class`,
            the `broken` relations, their `measures`, `clean_output`, `output`, `error`, `seconds`,
            `clean_correct` and `correct`. `origin` is "own", "inherited" or, where replay cannot
            tell those apart, "stretch".

        Raises:
            SetaError: The run has no such perturbation or severity.

        Example:
            >>> run.calls(perturbation="fog").query("origin == 'own'")
        """
        from seta.analysis.dataframes import calls_frame

        results = self._results().showing(perturbation, severity)
        return calls_frame(results, results.table.where(perturbation, severity))

    def set_aside(self) -> pd.DataFrame:
        """The samples that are in no figure, and why.

        Example:
            >>> run.set_aside()[["sample", "reason"]]
        """
        samples = self._results().samples.values()
        return _frame(
            [(s.name, s.reason) for s in samples if s.status == SET_ASIDE], ["sample", "reason"]
        )

    def _results(self) -> Results:
        header = read_header(self.path)
        if header.revision != self._latest.header.revision:
            self._latest = Results(header)
        self._latest.header = header
        return self._latest

    def _table(
        self, perturbation: Any, severity: Any, failure: str = "any", weights: Weights | None = None
    ) -> Table:
        results = self._results().showing(perturbation, severity)
        return results.weighted(weights).table.where(perturbation, severity).under(failure)


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def _by_component(rows: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="component"))

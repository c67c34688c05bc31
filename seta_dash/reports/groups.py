"""The top failure groups, as every format of report prints them."""

from seta.analysis import FailureGroups, Results, percent, with_interval
from seta_dash.reports.sheet import Sheet

TOP_GROUPS = 5


def top_groups(results: Results, failure: str, narrow: bool) -> Sheet | None:
    found = FailureGroups(results, failure)
    if not found.groups:
        return None
    rows = [
        [
            one.pattern.title,
            f"{len(one.rows):,}",
            percent(one.share.value) if narrow else with_interval(one.share),
            str(found.concentration(one)),
        ]
        for one in found.groups[:TOP_GROUPS]
    ]
    columns = ["Group", "Pairs", f"Of the {found.answers}", "Concentrates"]
    return Sheet("Failure groups", " ".join([groups_note(found), *found.notes]), columns, rows)


def groups_note(found: FailureGroups) -> str:
    note = "Each component's own errors, by what changed. A pair can be in several groups."
    return note + " Counts are raw, and shares weighted." * found.table.is_weighted

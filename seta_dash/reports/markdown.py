"""Reports for a pull request."""

import re
from collections.abc import Iterable, Iterator

from seta.analysis import Candidates, Results
from seta_dash.reports import changes, contents, limits
from seta_dash.reports.contents import Sheet
from seta_dash.reports.terminal import printable

# Inline markup, an underscore that is not inside a word, and what would begin a list or a rule.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)(?=[.)]( |$))")
# GitHub finds mentions, issues, emoji and addresses after Markdown's escapes are gone. An invisible
# word joiner inside each keeps it as typed.
_LINKED = re.compile(r"@(?=\w)|#(?=\d)|:(?=[\w+-]+:|//)|www(?=\.)", re.IGNORECASE)


def run_markdown(results: Results, asked: str | None) -> str:
    results, failure, advice = contents.framed(results, asked)
    header = results.header
    command, notes = contents.reproduction(header, asked, results.weights)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", command)), default=0))
    limits_note, limit_lines = limits.section(results, failure)
    cautions = contents.cautions(results, failure)
    return _joined(
        f"# {as_text(header.name)}",
        as_text(contents.subtitle(results, failure, advice)),
        as_text(header.note),
        _bullets(advice.on_faults),
        f"**{as_text(advice.headline)}** {as_text(advice.follow_up)}".rstrip(),
        *(["## Details", _bullets(advice.details)] if advice.details else []),
        *(["## Limits", _bullets(limit_lines), as_text(limits_note)] if limit_lines else []),
        *_sheets(contents.sheets(results, failure).values()),
        *(["## Cautions", _bullets(cautions)] if cautions else []),
        "## Reproduce",
        f"{fence}sh\n{printable(command)}\n{fence}",
        *map(as_text, notes),
    )


def comparison_markdown(found: Candidates) -> str:
    """A lone candidate gets its changes in detail."""
    names, is_lone = ", ".join(found.comparisons), len(found.comparisons) == 1
    blocks = [f"# {as_text(names)} against {as_text(found.baseline)}"]
    for name, comparison in found.comparisons.items():
        headline = comparison.headline if is_lone else f"{name}: {comparison.headline}"
        blocks += f"**{as_text(headline)}**", _bullets(one.text for one in comparison.caveats)
    return _joined(*blocks, *_sheets(changes.sheets(found)))


def as_text(text: object) -> str:
    """One line in which nothing is markup."""
    line = _LINKED.sub("\\g<0>\u2060", " ".join(printable(text).split()))
    return _NUMBERED.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line))


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {as_text(line)}" for line in lines)


def _sheets(sheets: Iterable[Sheet]) -> Iterator[str]:
    for sheet in sheets:
        yield f"## {as_text(sheet.title)}"
        yield as_text(sheet.note)
        if sheet.rows:
            lines = [f"| {' | '.join(map(as_text, row))} |" for row in (sheet.columns, *sheet.rows)]
            lines.insert(1, "|---|" + "--:|" * (len(sheet.columns) - 1))
            yield "\n".join(lines)

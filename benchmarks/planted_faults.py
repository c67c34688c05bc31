"""How often α, "first to violate" and the default advice name the component worth fixing.

    python benchmarks/planted_faults.py [FAMILY...] [--each 8] [--samples 1000] [--plain 8]

Each synthetic pipeline runs as a graph and as plain code. The truth is the repair that removes
most changed answers in re-runs on other samples, without the engine.
"""

import argparse
import ast
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing, suppress
from itertools import product
from statistics import mean

from planted_pipelines import (
    FAMILIES,
    SEVERITIES,
    Dice,
    apply,
    changed_answers,
    draw,
    removed_by_each_repair,
    trace,
)

import seta
from seta import relations

FRESH_SAMPLES = 2000
# The best repair is a clear winner if it removes this much more of the failures than any other.
CLEAR_LEAD = 0.10
COLUMNS = ("α", "First to violate", "Right", "Right alone", "Undecided")
OF_ALL = ("Wrong", "Only innocent", "A stretch")
CALLS = ("replay calls", "all calls")


def same_items(clean, perturbed):
    before, after = dict(clean), dict(perturbed)
    return before.keys() == after.keys() and all(abs(before[i] - after[i]) <= 1 for i in before)


def relations_of(part):
    if part.tolerance is None:
        return None
    return [same_items if part.rule == "detector" else relations.close(abs=part.tolerance)]


def with_parameters(names, function):
    """Parameter names are how a component says what it reads."""
    listed = ", ".join(names)
    return eval(f"lambda {listed}: function({listed})", {"function": function})


def fuse(*values):
    return repr(values)


def model_of(part, dice):
    """Its function, and the names of its parameters. Only a model sees the perturbation."""
    if part.glued:
        return lambda text: apply(part, dice, *ast.literal_eval(text)), [f"{part.name}_prompt"]
    if part.reads_sample:
        return lambda x, *upstream: apply(part, dice, x, *upstream), ["x", *part.reads]
    return lambda meta, *up: apply(part, dice, (meta["id"], 0), *up), ["meta", *part.reads]


def as_graph(parts, dice):
    pipeline, has_keys = seta.Pipeline("planted", source="x"), not parts[0].shuffles
    for part in parts:
        options = {"relations": relations_of(part)}
        if part.is_per_item:
            options |= {"for_each": "detector", "key": (lambda item: item[0]) if has_keys else None}
            options["when"] = lambda detector, route=part.route: detector[1] // 10 == route
        elif part.gate:
            options["when"] = lambda router, route=part.route: router // 10 == route
        function, names = model_of(part, dice)
        if part.glued:
            pipeline.glue(with_parameters(["x", *part.reads], fuse), name=names[0])
        pipeline.component(name=part.name, **options)(with_parameters(names, function))
    return pipeline


def as_plain_code(parts, dice):
    pipeline, watched = seta.Pipeline("planted", source="x"), {}
    for part in parts:
        function, names = model_of(part, dice)
        key = None
        if part.is_per_item and not parts[0].shuffles:
            item_of = (lambda text: ast.literal_eval(text)[1][0]) if part.glued else lambda d: d[0]
            key = with_parameters(names[-1:], item_of)
        watch = pipeline.watch(name=part.name, relations=relations_of(part), key=key)
        watched[part.name] = watch(with_parameters(names, function))

    @pipeline.main(relations=relations_of(parts[-1]))
    def main(x, meta):
        def make(part, sample, *upstream):
            if part.glued:
                return watched[part.name](fuse(sample, *upstream))
            return watched[part.name](sample if part.reads_sample else meta, *upstream)

        return trace(parts, x, make)

    return pipeline


FORMS = {"graph": as_graph, "plain": as_plain_code}


def degrade(sample, severity, rng):
    return sample[0], severity


def credit(scores, truth):
    """1 if the truth has the top score, shared out among ties."""
    top = [name for name, score in scores.items() if score >= max(scores.values()) - 1e-12]
    return (truth in top) / max(len(top), 1)


def trial(family, seed, size, fresh=FRESH_SAMPLES, forms=tuple(FORMS)):
    """One outcome for each form."""
    parts = draw(family, seed)
    dice = Dice(parts, size + fresh, seed)
    samples = [seta.Sample((i, 0), id=str(i), meta={"id": i}) for i in range(size)]
    repairs = removed_by_each_repair(parts, dice, range(size, size + fresh))
    (truth, most), (_, second) = repairs.most_common(2)
    is_steady = not any(part.noise or part.memory for part in parts)
    expected = changed_answers(parts, dice, range(size)) if is_steady else None
    for form in forms:
        with tempfile.TemporaryDirectory() as folder:
            dice.calls, dice.shares_objects = 0, form == "plain"
            run = seta.run(
                FORMS[form](parts, dice), samples, [degrade], SEVERITIES, workspace=folder
            )
            pairs, advice = run.pairs(), run.advice()
            if is_steady and pairs.output_failed.sum() != expected:
                raise AssertionError(f"{family} {seed}: the {form} form and the re-run disagree.")
            named = (*advice.components, *advice.alternatives)
            is_stretch, weak = advice.verdict == "between", {p.name for p in parts if p.is_weak}
            is_alone = named == (truth,)
            is_right = truth in named if is_stretch or advice.alternatives else is_alone
            yield {
                "family": family,
                "pipeline": (family, seed),
                "form": form,
                "is clear": most - second >= CLEAR_LEAD,
                "α": credit(run.attribution("output").alpha.dropna().to_dict(), truth),
                "First to violate": credit(Counter(pairs["first"][pairs.output_failed]), truth),
                "Right": is_right,
                "Right alone": is_alone,
                "Undecided": not named,
                "Wrong": bool(named) and most - max(repairs[n] for n in named) >= CLEAR_LEAD,
                "Only innocent": bool(named) and weak.isdisjoint(named),
                "A stretch": is_stretch,
                "named": len(named),
                "replay calls": replay_calls(run),
                "all calls": dice.calls,
                "about": f"{family} {seed}, {form}: {advice.headline} Repairs: "
                + ", ".join(f"{name} {gain:.0%}" for name, gain in repairs.most_common()),
            }


def replay_calls(run):
    with closing(sqlite3.connect(run.path)) as connection:
        return int(connection.execute("SELECT total(replay_calls) FROM pairs").fetchone()[0])


def call_ratio(outcomes, calls):
    """The plain form's model calls over the graph form's."""
    both = {one["pipeline"] for one in outcomes if one["form"] == "plain"}
    outcomes = [one for one in outcomes if one["pipeline"] in both]
    graph, plain = (sum(one[calls] for one in outcomes if one["form"] == form) for form in FORMS)
    return plain / max(graph, 1)


def print_table(outcomes):
    """From `Wrong` on the columns count every pipeline, and before it only the clear winners."""
    columns = ["Family", "Form", "Pipelines", "Clear winners", *COLUMNS, *OF_ALL, "Its length"]
    columns += CALLS
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for family in (*dict.fromkeys(one["family"] for one in outcomes), "all"):
        both = [one for one in outcomes if family in (one["family"], "all")]
        for form in dict.fromkeys(one["form"] for one in both):
            found = [one for one in both if one["form"] == form]
            clear = [one for one in found if one["is clear"]]
            cells = [f"{mean(one[name] for one in clear):.1%}" if clear else "" for name in COLUMNS]
            cells += [f"{mean(one[name] for one in found):.1%}" for name in OF_ALL]
            lengths = [one["named"] for one in found if one["A stretch"]]
            cells += [f"{mean(lengths):.1f}" if lengths else ""]
            cells += [f"{call_ratio(both, calls):.2f}×" * (form == "plain") for calls in CALLS]
            print(f"| {family} | {form} | {len(found)} | {len(clear)} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", help=f"default: {', '.join(FAMILIES)}")
    parser.add_argument("--each", type=int, default=8, help="pipelines of each family")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=2000, help="those below were tuned on")
    parser.add_argument("--plain", type=int, default=8, help="how many of each also as plain code")
    options, outcomes = parser.parse_args(), []
    seeds = range(options.first_seed, options.first_seed + options.each)
    # Ctrl-C gives the table of the pipelines that are done.
    with suppress(KeyboardInterrupt):
        for seed, family in product(seeds, options.families or FAMILIES):
            forms = tuple(FORMS) if seed in seeds[: options.plain] else ("graph",)
            for one in list(trial(family, seed, options.samples, forms=forms)):
                outcomes.append(one)
                is_missed = one["is clear"] and not one["Right"]
                mark = "WRONG" if one["Wrong"] else "missed" if is_missed else "fine"
                mark = "INNOCENT" if one["Only innocent"] else mark
                print(f"{mark}: {one['about']}", file=sys.stderr, flush=True)
    print_table(outcomes)


if __name__ == "__main__":
    main()

"""The table of effects equals what the same code gives with each fault written into it."""

import asyncio
import inspect
import random
from collections import Counter

import pytest

import seta
from seta.execution.sampling import shuffled

SAMPLES = list(range(1, 9))
STEPS = {
    "shift": lambda items, x: [item + x for item in items],
    "best": lambda items, x: [max(items)],
    "parity": lambda items, x: [sum(items) % 2, x],
    "head": lambda items, x: items[:1],
    "capped": lambda items, x: [min(len(items), 2)],
    "evens": lambda items, x: [item for item in items if item % 2 == 0],
}
FAULTS = ["raises", "empty", "drops_items", "cut_short", "swapped", "stale", "reverse"]


def reverse(output, severity, rng):
    return output[::-1]


def design(seed):
    """By part: what it reads, its step, and whether plain code falls back when it raises."""
    rng, parts = random.Random(seed), {}
    for number in range(rng.randint(3, 5)):
        reads = list(parts)[-1:] + rng.sample(list(parts)[:-1], min(max(number - 1, 0), seed % 2))
        parts[f"p{number}"] = (
            reads,
            rng.choice(list(STEPS)) if reads else "shift",
            rng.random() < 0.4,
        )
    return parts


def compute(step, x, *given):
    items = [item for one in given for item in one] if given else list(range(1 + x % 4))
    return STEPS[step](items, x)


def by_hand(parts, x, catches, faulty=None, fault=None, other=None):
    """Every part's output. Nothing of the engine is in here."""
    outputs = {}
    for name, (reads, step, falls_back) in parts.items():
        try:
            output = compute(step, x, *(outputs[one] for one in reads))
            if name == faulty:
                if fault == "raises":
                    raise TimeoutError
                output = {
                    "empty": [],
                    "drops_items": [],
                    "cut_short": output[: len(output) // 2],
                    "swapped": other[name],
                    "stale": other[name],
                    "reverse": output[::-1],
                }[fault]
        except TimeoutError:
            if not (catches and falls_back):
                raise
            output = [x]
        outputs[name] = output
    return outputs


def expected(parts, samples, catches):
    last, table = list(parts)[-1], {}
    order = [samples[index] for index in shuffled(len(samples), 0)]
    for name in parts:
        for fault in FAULTS:
            endings = Counter()
            for turn, x in enumerate(order):
                other = by_hand(parts, order[turn - 1], catches)
                try:
                    answer = by_hand(parts, x, catches, name, fault, other)[last]
                except (TimeoutError, ValueError):
                    endings["flagged"] += 1
                    continue
                holds = answer == by_hand(parts, x, catches)[last]
                endings["tolerated" if holds else "silent" if answer else "flagged"] += 1
            table[name, fault] = [endings[one] for one in ("tolerated", "flagged", "silent")]
    return table


def as_graph(parts):
    pipeline, last = seta.Pipeline("graph", source="x"), list(parts)[-1]
    for name, (reads, step, _) in parts.items():

        def component(step=step, reads=reads, **given):
            return compute(step, given["x"], *(given[one] for one in reads))

        kind = inspect.Parameter.KEYWORD_ONLY
        component.__signature__ = inspect.Signature(
            [inspect.Parameter(one, kind) for one in ("x", *reads)]
        )
        options = {"abstains": lambda answer: not answer} if name == last else {}
        pipeline.component(component, name=name, **options)
    return pipeline


def as_plain_code(parts, style):
    pipeline = seta.Pipeline("plain", source="x")

    def part(step):
        def returning(x, given):
            return compute(step, x, *given)

        def streaming(x, given):
            yield from compute(step, x, *given)

        async def awaited(x, given):
            await asyncio.sleep(0)
            return compute(step, x, *given)

        async def async_stream(x, given):
            for item in compute(step, x, *given):
                yield item

        return {"sync": returning, "stream": streaming, "async": awaited}.get(style, async_stream)

    watched = {name: pipeline.watch(part(step), name=name) for name, (_, step, _) in parts.items()}

    def whole(x):
        outputs = {}
        for name, (reads, _, falls_back) in parts.items():
            arguments = x, [outputs[one] for one in reads]
            # A stream is opened outside the `try`, and raises where it is read.
            opened = watched[name](*arguments) if style == "stream" else None
            try:
                outputs[name] = list(opened or watched[name](*arguments))
            except TimeoutError:
                if not falls_back:
                    raise
                outputs[name] = [x]
        return outputs[name]

    async def async_whole(x):
        outputs = {}
        for name, (reads, _, falls_back) in parts.items():
            pending = watched[name](x, [outputs[one] for one in reads])
            try:
                outputs[name] = await pending if style == "async" else [i async for i in pending]
            except TimeoutError:
                if not falls_back:
                    raise
                outputs[name] = [x]
        return outputs[name]

    main = whole if style in ("sync", "stream") else async_whole
    pipeline.main(main, name="whole", abstains=lambda answer: not answer)
    return pipeline


def runs_when_clean(parts, x):
    try:
        return bool(by_hand(parts, x, False))
    except ValueError:
        return False


CASES = [
    *(("graph", seed) for seed in range(6)),
    *(("sync", seed) for seed in range(4)),
    *((style, seed) for style in ("async", "stream", "async stream") for seed in (4, 5)),
]


@pytest.mark.parametrize(("form", "seed"), CASES)
def test_the_table_equals_faults_written_into_the_code(inject, form, seed):
    parts = design(seed)
    samples = [x for x in SAMPLES if runs_when_clean(parts, x)]
    pipeline = as_graph(parts) if form == "graph" else as_plain_code(parts, form)
    faults = [*FAULTS[:-1], *(seta.fault(name, reverse) for name in parts)]

    table = inject(pipeline, faults, samples, severities=[5]).fault_effects()

    found = {
        (row.component, row.fault): [
            round(share * row.pairs) for share in (row.tolerated, row.flagged, row.silent)
        ]
        for row in table.itertuples()
    }
    assert found == expected(parts, samples, catches=form != "graph")


def test_those_pipelines_end_in_every_way():
    for catches in (False, True):
        designs = [design(seed) for seed in range(6)]
        tables = [
            expected(d, [x for x in SAMPLES if runs_when_clean(d, x)], catches) for d in designs
        ]
        totals = [sum(row[at] for table in tables for row in table.values()) for at in range(3)]
        assert min(totals) > 100

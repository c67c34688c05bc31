"""Synthetic pipelines with planted weaknesses, and what a real repair of each one gains.

A value is 10 × its error + its drift, and a drift of 1 is within tolerance. Nothing here uses the
engine.
"""

import ast
import random
import statistics
import tempfile
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

SEVERITIES = (1, 2, 3)
MOST_ITEMS = 3
# Every model errs this often, repaired or not.
BACKGROUND = 0.01


@dataclass(frozen=True)
class Part:
    """`fragility`, `touchy` and `slips` are weaknesses, which a repair removes.

    They are the chances of an error on the sample, of an error on an input's drift, and of a drift
    of 5. It is called only where `gate` gives `route`, and hides upstream errors with chance
    `absorbs`. The rest stay after a repair. One with a `carrier` hands the sample on in that form,
    and one that reads `through` a carrier sees the sample only so.
    """

    name: str
    reads: tuple[str, ...] = ()
    rule: str = "sum"
    is_model: bool = True
    gate: str | None = None
    route: int = 0
    absorbs: float = 0.0
    fragility: float = 0.0
    touchy: float = 0.0
    slips: float = 0.0
    # None for a part with no relation.
    tolerance: int | None = 1
    wobbles: bool = False
    shuffles: bool = False
    glued: bool = False
    noise: float = 0.0
    memory: float = 0.0
    carrier: str | None = None
    through: str | None = None

    @property
    def is_weak(self):
        return bool(self.fragility or self.touchy or self.slips)

    @property
    def reads_sample(self):
        return bool(self.is_model or self.carrier) and not self.through

    @property
    def is_per_item(self):
        return self.gate == "detector"


def chain(rng):
    names = [f"stage{i}" for i in range(rng.randint(3, 6))]
    return [
        Part(name, tuple(names[:i][-1:]), is_model=i < 2 or rng.random() < 0.7)
        for i, name in enumerate(names)
    ]


def vote(rng):
    front = [Part("front")] * rng.randint(0, 1)
    reads = ("front",) * len(front)
    voters = [Part(f"voter{i}", reads, absorbs=rng.random()) for i in range(rng.choice([3, 5]))]
    poll = Part("vote", tuple(voter.name for voter in voters), "median", is_model=False)
    return [*front, *voters, poll, *[Part("back", ("vote",))] * rng.randint(0, 1)]


def routing(rng, router="router"):
    reads = (router,) if router == "detector" else ()
    experts = [Part(f"expert{i}", reads, gate=router, route=i) for i in range(3)]
    merge = Part("merge", tuple(expert.name for expert in experts), is_model=rng.random() < 0.3)
    return [Part(router, rule=router), *experts, merge]


def fan_out(rng):
    return routing(rng, "detector")


def masking(rng):
    return [
        Part("early"),
        Part("filter", ("early",), absorbs=rng.uniform(0.5, 1), is_model=rng.random() < 0.5),
        Part("side"),
        Part("late", ("filter", "side"), absorbs=rng.uniform(0, 0.5)),
    ]


SHAPES = {
    "chain": chain,
    "vote": vote,
    "routing": routing,
    "fan-out": fan_out,
    "masking": masking,
}


def planted(parts, rng):
    """Two or more of the models are weak, each to a degree drawn on a log scale."""
    models = [part for part in parts if part.is_model]
    weak = rng.sample(models, rng.randint(2, len(models)))
    return [
        replace(part, fragility=_degree(rng), touchy=0.5 * (rng.random() < 0.25))
        if part in weak
        else part
        for part in parts
    ]


def _degree(rng):
    return 0.04 * 10 ** rng.random()


def _beside(parts, *more):
    """A last step adds the pipeline's answer to that of a new branch."""
    return [*parts, *more, Part("report", (parts[-1].name, more[-1].name), is_model=False)]


def wobble(parts, rng):
    """An embedding drifts out of its tolerance, more with severity, and does no harm."""
    return _beside(parts, Part("embed", wobbles=True))


def glue(parts, rng):
    """Each model reads one string, in which its sample and its inputs are fused."""
    return [replace(part, glued=part.is_model) for part in parts]


def tight(parts, rng):
    """A crop's fair drift breaks its relation. The weakness is in the head that reads it."""
    head = Part("head", ("crop",), is_model=False, touchy=_degree(rng))
    return _beside(parts, Part("crop", wobbles=True), head)


def loose(parts, rng):
    """A scorer's weakness stays within its relation, and a sound cut-off then gives way."""
    scorer = Part("scorer", slips=_degree(rng), tolerance=9)
    return _beside(parts, scorer, Part("cutoff", ("scorer",), "cutoff", is_model=False))


def no_relations(parts, rng):
    parts = [*parts, Part("report", (parts[-1].name,), is_model=False)]
    return [replace(part, tolerance=None) for part in parts]


def sampling_noise(parts, rng):
    """One model, weak or not, also errs at random on any call."""
    noisy = rng.choice([part for part in parts if part.is_model and part.rule == "sum"])
    return [replace(p, noise=rng.uniform(0.02, 0.12)) if p is noisy else p for p in parts]


def reordering(parts, rng):
    """The detector lists its items in another order, and no key= says which is which."""
    return [replace(part, shuffles=part.rule == "detector") for part in parts]


def state(parts, rng):
    """A tracker errs by what it saw last, which may be another sample."""
    return _beside(parts, Part("tracker", memory=rng.uniform(0.02, 0.12)))


def _behind(parts, rng, carriers, fragility=0.0):
    """A weak model sees the sample only through these relays, of which the first may be weak."""
    fitting = [one for one in parts if one.is_weak and one.rule == "sum" and not one.gate]
    if not fitting:
        return _behind(_beside(parts, Part("late", fragility=_degree(rng))), rng, carriers)
    reader, relays = rng.choice(fitting), []
    for carrier in carriers:
        reads, through = ((relays[-1].name,), relays[-1].carrier) if relays else ((), None)
        relay = Part(f"relay{len(relays)}", reads, "relay", bool(fragility), tolerance=None)
        relays.append(replace(relay, carrier=carrier, through=through, fragility=fragility))
        fragility = 0.0
    blind = replace(reader, reads=(relays[-1].name, *reader.reads), through=carriers[-1])
    return [*relays, *(blind if part is reader else part for part in parts)]


def relays(parts, rng):
    """One to three stages convert the sample, and are blameless."""
    return _behind(parts, rng, rng.choices(["array", "text", "record"], k=rng.randint(1, 3)))


def weak_relay(parts, rng):
    """A backbone errs, and hands its features to a head that is weak too."""
    return _behind(parts, rng, ["array"], _degree(rng))


def hidden_channel(parts, rng):
    """A blameless stage leaves the sample with a service, or on an object."""
    return _behind(parts, rng, [rng.choice(["job", "object"])])


def files(parts, rng):
    """A blameless stage writes the sample to a file, always of one name."""
    return _behind(parts, rng, ["file"])


def rewording(parts, rng):
    """A blameless stage words the sample anew each time, and some model errs at random."""
    return sampling_noise(_behind(parts, rng, ["wording"]), rng)


TWISTS = {
    twist.__name__.replace("_", " "): twist
    for twist in (
        *(wobble, glue, tight, loose, no_relations, sampling_noise, reordering, state),
        *(relays, weak_relay, hidden_channel, files, rewording),
    )
}
FAMILIES = (*SHAPES, *TWISTS)


def draw(family, seed):
    """A twist is added to a pipeline of any shape."""
    rng = random.Random(f"{family} {seed}")
    if family in SHAPES:
        return planted(SHAPES[family](rng), rng)
    shape = fan_out if family == "reordering" else rng.choice(list(SHAPES.values()))
    return TWISTS[family](planted(shape(rng), rng), rng)


class Dice:
    """All of a pipeline's chance. Some samples are harder, and some pairs trip several parts."""

    def __init__(self, parts, samples, seed):
        rng = np.random.default_rng(seed)
        self.server, self.seen, self.calls = random.Random(seed), {}, 0
        self.left, self.folder = {}, tempfile.TemporaryDirectory()
        # A graph's components must not share an object, so there it is a job.
        self.shares_objects = False
        self.difficulty = rng.gamma(2, 0.5, samples).tolist()
        self.items = rng.integers(1, MOST_ITEMS + 1, samples).tolist()
        self.routes = rng.choice(3, (samples, MOST_ITEMS), p=rng.dirichlet([2] * 3)).tolist()
        shape = samples, len(SEVERITIES) + 1, MOST_ITEMS, 3
        common = rng.random(shape)
        self.throws = {
            part.name: np.where(rng.random(shape) < 0.4, common, rng.random(shape))
            for part in parts
        }


def call(part, dice, sample, severity, inputs, item=0):
    dice.calls += 1
    if part.rule == "detector":
        return _detect(part, dice, sample, severity)
    error, drift = _deviation(part, dice, sample, severity, item)
    if part.rule == "router":
        return 10 * ((dice.routes[sample][0] + error) % 3) + drift
    inherited = [value // 10 for value in inputs] or [0]
    passed_on = statistics.median_low(inherited) if part.rule == "median" else sum(inherited)
    _, hides, trips = dice.throws[part.name][sample, 0, item].tolist()
    error += trips < part.touchy and any(value % 10 for value in inputs)
    error += part.rule == "cutoff" and inputs[0] % 10 >= 5
    error += bool(part.noise) and dice.server.random() < part.noise
    if part.memory:
        error += zlib.crc32(f"{dice.seen.get('last')} {sample}".encode()) < part.memory * 2**32
        dice.seen["last"] = sample, severity
    # An expert's answer includes its route, so that a lost or misrouted item changes the merge.
    own = 100 * (part.route + 1) if part.gate else 0
    return 10 * (own + error + (0 if hides < part.absorbs else passed_on)) + drift


def pack(carrier, dice, content):
    """`content` is (the sample's number, the severity, an error)."""
    if carrier == "array":
        return 2.0 * np.array(content)
    if carrier == "record":
        return {"tokens": list(content), "language": "en"}
    if carrier == "file":
        Path(dice.folder.name, "page.txt").write_text(repr(content))
        return Path(dice.folder.name, "page.txt")
    if carrier == "object" and dice.shares_objects:
        dice.left["object"] = content
        return True
    if carrier in ("job", "object"):
        dice.left[job := f"job {len(dice.left)}"] = content
        return {"job": job, "status": "done"}
    return f"{content} # {dice.server.random() if carrier == 'wording' else ''}"


def unpack(carrier, dice, packed):
    if carrier == "array":
        return tuple(int(number) // 2 for number in packed)
    if carrier == "record":
        return tuple(packed["tokens"])
    if carrier in ("job", "object"):
        return dice.left["object" if packed is True else packed["job"]]
    return ast.literal_eval(packed.read_text() if carrier == "file" else packed)


def _detect(part, dice, sample, severity):
    """An error loses the first item, and mislabels any other."""
    found = []
    for item in range(dice.items[sample]):
        error, drift = _deviation(part, dice, sample, severity, item)
        if item or not error:
            found.append((item, 10 * ((dice.routes[sample][item] + error) % 3) + drift))
    turn = severity % max(len(found), 1) * part.shuffles
    return found[turn:] + found[:turn]


def _deviation(part, dice, sample, severity, item):
    """(error, drift). A fragile model drifts twice as often as it errs."""
    if not (severity and part.is_model):
        return 0, 0
    throw = dice.throws[part.name].item(sample, severity, item, 0)
    if part.wobbles:
        return 0, int(throw * (1 + 3 * severity))
    stress = dice.difficulty[sample] * severity / 2
    if throw < part.slips * stress:
        return 0, 5
    error = throw < (part.fragility + BACKGROUND) * stress
    return int(error), int(not error and throw < 3 * part.fragility * stress)


def trace(parts, sample, make):
    """The final answer. `make(part, sample, *upstream)` calls one."""
    outputs = {}
    for part in parts:
        if part.is_per_item:
            routed = (one for one in outputs["detector"] if one[1] // 10 == part.route)
            outputs[part.name] = [make(part, sample, item) for item in routed]
        elif part.gate and outputs[part.gate] // 10 != part.route:
            outputs[part.name] = None
        else:
            outputs[part.name] = make(part, sample, *(outputs[name] for name in part.reads))
    return outputs[parts[-1].name]


def apply(part, dice, sample, *upstream):
    """`sample` is (its number, the severity). `upstream` are outputs, lists of them, or None."""
    if part.through:
        *sample, error = unpack(part.through, dice, upstream[0])
        upstream = (10 * error, *upstream[1:])
    if part.carrier:
        dice.calls += 1
        error = sum(upstream) // 10 + _deviation(part, dice, *sample, 0)[0]
        return pack(part.carrier, dice, (*sample, error))
    if part.is_per_item:
        ((item, value),) = upstream
        return call(part, dice, *sample, [value], item)
    lists = [value if isinstance(value, list) else [value] for value in upstream]
    return call(part, dice, *sample, [v for values in lists for v in values if v is not None])


def changed_answers(parts, dice, samples):
    def make(part, sample, *upstream):
        return apply(part, dice, sample, *upstream)

    dice.server.seed(0)
    changed = 0
    for sample in samples:
        clean, *perturbed = (trace(parts, (sample, s), make) for s in (0, *SEVERITIES))
        changed += sum(abs(one - clean) > (parts[-1].tolerance or 0) for one in perturbed)
    return changed


def removed_by_each_repair(parts, dice, samples):
    """The fraction of changed answers that each real repair removes."""
    before, removed = changed_answers(parts, dice, samples), Counter()
    for weak in (part for part in parts if part.is_weak):
        sound = replace(weak, fragility=0, touchy=0, slips=0)
        repaired = [sound if part is weak else part for part in parts]
        removed[weak.name] = 1 - changed_answers(repaired, dice, samples) / before
    return removed

"""Failure groups: planted weaknesses come out on top, and chance makes no claim."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import seta
from seta import Detection, relations
from seta.analysis import FailureGroups, Pattern, Selection, load_pair, results_of
from seta.handover import export_run
from seta.pair_filters import selected_rows
from seta_dash.charts.confusions import confusion_marks
from seta_dash.reports.formats import run_json
from seta_dash.reports.html import run_html
from seta_dash.reports.markdown import run_markdown

SPEEDS = [30, 50, 80, 100, 120]
ODD = "<b>*x*</b>"


def fog(x, severity, rng):
    return x + severity / 100


def snow(x, severity, rng):
    return x + 0.5 + severity / 100


def dice(*salt):
    return np.random.default_rng(zlib.crc32(repr(salt).encode()))


def signs(reads, plain=False):
    """`reads(x, speed)` is what a perturbed sign is taken for."""
    pipeline = seta.Pipeline("signs", source="x")

    def speed_sign(x):
        speed = SPEEDS[int(x) % 5]
        return speed if x == int(x) else reads(x, speed)

    if plain:
        watched = pipeline.watch(speed_sign)
        pipeline.main(name="decision")(lambda x: f"limit {watched(x)}")
    else:
        pipeline.component(relations=[relations.same_label()])(speed_sign)
        decide = pipeline.component(name="decision", relations=[relations.equal()])
        decide(lambda speed_sign: f"limit {speed_sign}")
    return pipeline


def confused(x, speed):
    """Fog makes 80 a 30, and there are as many other mistakes, of all sorts."""
    if speed == 80 and x % 1 < 0.5:
        return 30
    return int(dice(x).choice(SPEEDS)) if dice(x, 1).random() < 0.12 else speed


def ran(pipeline, samples, folder, **options):
    return seta.run(pipeline, samples, [fog, snow], [1, 3], workspace=folder, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return ran(signs(confused), range(150), tmp_path_factory.mktemp("signs"))


def without_differences(run, folder):
    """As formats 1 and 2 hold it."""
    with closing(sqlite3.connect(path := shutil.copy(run.path, folder / "old.seta"))) as db, db:
        db.execute("UPDATE pairs SET differences = NULL")
        db.execute(
            "UPDATE meta SET value = replace(value, ?, ?)",
            ('"relation": "equal"', '"relation": ""'),
        )
    return seta.open_run(path)


def test_a_planted_confusion_is_the_top_group(run):
    groups, pairs = run.failure_groups(), run.pairs().set_index("pair")
    calls = run.calls().query("component == 'speed_sign' and clean_output == 80 and output == 30")
    top = groups.iloc[0]
    assert (top.title, top.pairs, top.conditions) == (
        "speed_sign reads 80 as 30",
        len(calls),
        ("fog",),
    )
    assert top.share == pytest.approx(len(calls) / pairs.output_failed.sum())
    examples = pairs.loc[list(top.examples)]
    assert set(top.examples) <= set(calls.pair)
    assert set(examples.severity) == {1} and examples["sample"].nunique() == 3
    # The decision only passes the errors on.
    assert set(groups.component) == {"speed_sign"}
    assert "speed_sign reads 80 as 30" in run.advice().how_it_fails in str(run.advice())


@pytest.mark.parametrize("options", [{"plain": True}, {"replay": False}])
def test_plain_code_without_relations_and_a_run_without_replay_agree(run, tmp_path, options):
    other = ran(signs(confused, options.pop("plain", False)), range(150), tmp_path, **options)
    columns = ["title", "pairs", "share"]
    assert other.failure_groups()[columns].equals(run.failure_groups()[columns])


def test_a_planted_slice_is_where_the_top_group_concentrates(tmp_path):
    def reads(x, speed):
        errs = dice(x, 1).random() < (0.7 if int(x) % 4 == 0 else 0.03)
        return int(dice(x).choice(SPEEDS)) if errs else speed

    cameras = ["north", "east", "south", "west"]
    samples = [seta.Sample(n, meta={"camera": cameras[n % 4]}) for n in range(160)]
    weak = ran(signs(reads), samples, tmp_path)
    top = weak.failure_groups().iloc[0]
    assert (top.component, top.slices, top.conditions) == ("speed_sign", ("camera is north",), ())
    assert list(weak.slices()["slice"]) == ["camera is north"]


@pytest.mark.parametrize(
    ("at_risk", "broken", "other", "relation"),
    [
        ({"80": 0.9, "30": 0.1}, {"80": 0.1, "30": 0.9}, {"80": 0.2, "30": 0.8}, "same_label"),
        ("a large dark latte to go", "a large latte to go", "a large latte to go", "equal"),
        (["Ada", "Bob"], ["Ada"], ["Ada", "Cy"], "same_set"),
        ({"milk": "oat", "roast": "dark"}, {"milk": "oat"}, {"milk": "oat"}, "equal"),
        ([Detection((0, 0, 9, 9), "car")], [], [Detection((0, 0, 9, 9), "bus")], "detections"),
    ],
)
def test_a_group_concentrates_only_among_the_samples_that_could_have_it(
    tmp_path, at_risk, broken, other, relation
):
    pipeline = seta.Pipeline("risk", source="x")

    @pipeline.component(relations=[getattr(relations, relation)()])
    def part(x):
        return other if int(x) % 2 else broken if x != int(x) and int(x) % 3 else at_risk

    # The even samples are all blue, but it is the night that makes them fail.
    samples = [seta.Sample(n, meta={"blue": n % 2 == 0, "night": n % 3 > 0}) for n in range(72)]
    run = seta.run(pipeline, samples, [fog], [1], workspace=tmp_path)
    assert run.failure_groups().slices[0] == ("night is True",)


def test_a_confusion_does_not_concentrate_in_the_size_that_its_label_has(tmp_path):
    pipeline = seta.Pipeline("sizes", source="x")

    @pipeline.component(relations=[relations.detections()])
    def detector(x):
        small = 10 + int(x) % 5
        return [Detection((0, 0, small, small), "sign"), Detection((50, 50, 90, 90), "sign")]

    @pipeline.component(for_each="detector", relations=[relations.equal()])
    def reader(x, detector):
        return 80 if detector.box[0] == 0 and x == int(x) else 30

    top = seta.run(pipeline, range(40), [fog], [1], workspace=tmp_path).failure_groups().iloc[0]
    assert (top.title, top.slices) == ("reader reads 80 as 30", ())


def test_each_group_and_each_cell_opens_exactly_its_pairs(run):
    results = results_of(run)
    found = FailureGroups(results, "any")
    assert any(group.pattern.without for group in found.groups)
    for group in found.groups:
        link = Selection.from_params(Selection(group=group.pattern.token).to_params())
        assert np.array_equal(np.flatnonzero(selected_rows(link, results, "any")), group.rows)
        assert link.describe()[-1] == group.pattern.title
    calls = run.calls().query("component == 'speed_sign' and output != clean_output")
    counts = calls.groupby(["clean_output", "output"]).size()
    marks = [one for one in confusion_marks(found.confusions[0], Selection()) if one.pairs]
    assert {(int(one.at), int(one.series)): one.pairs for one in marks} == counts.to_dict()
    assert all(selected_rows(one.selection, results, "any").sum() == one.pairs for one in marks)


@pytest.mark.parametrize(
    "token", ["", "[1]", '["a","nothing",null,null]', '["a","empty","x",null]']
)
def test_a_broken_link_is_refused(token):
    with pytest.raises(seta.SetaError, match="names no failure group"):
        Pattern.from_token(token)


def test_shares_follow_the_weights(run):
    pairs = run.pairs().set_index("pair")
    calls = run.calls().query("component == 'speed_sign' and clean_output == 80 and output == 30")
    weight = pairs.perturbation.map({"fog": 1, "snow": 9})
    groups = run.failure_groups(weights={"fog": 1, "snow": 9}).set_index("title")
    planted = groups.loc["speed_sign reads 80 as 30"]
    assert planted.share == pytest.approx(weight[calls.pair].sum() / (weight @ pairs.output_failed))
    assert planted.rate == pytest.approx(weight[calls.pair].sum() / weight.sum())
    assert planted.pairs == len(calls)


def test_a_run_stored_without_differences_has_the_same_groups(run, tmp_path):
    assert without_differences(run, tmp_path).failure_groups().equals(run.failure_groups())


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("store/formats/*/*.seta")))
def test_the_runs_of_each_release_have_their_own_errors_in_groups(path):
    old = seta.open_run(path)
    found = FailureGroups(results := results_of(old), "any")
    if results.table.replayed and results.table.is_judged.all():
        own = set(old.calls().query("origin == 'own'").pair)
        assert own <= {pair for one in found.groups for pair in results.table.ids[one.rows]}
    assert len(old.failure_groups()) == len(found.groups)


def test_a_stripped_run_says_what_it_cannot_show_and_names_no_label(tmp_path):
    whole = ran(signs(lambda x, speed: f"zzsecret {ODD}" if x < 10 else speed), range(30), tmp_path)
    assert "zzsecret" in whole.failure_groups().title[0]
    assert ODD not in run_html(results_of(whole), None) + run_markdown(results_of(whole), None)
    assert "zzsecret" in json.loads(run_json(results_of(whole), None))["failure_groups"][0]["title"]
    path = export_run(whole, tmp_path / "out.seta", strip=True)
    assert b"zzsecret" not in path.read_bytes()
    found = FailureGroups(results_of(seta.open_run(path)), "any")
    assert [(one.pattern.title, len(one.rows)) for one in found.groups] == [
        ("speed_sign gives another label", 40)
    ]
    assert "holds no outputs" in found.notes[0] and not found.confusions


def changing(clean, perturbed, relation, folder):
    pipeline = seta.Pipeline("changing", source="x")

    @pipeline.component(relations=[relation])
    def part(x):
        if x != int(x) and isinstance(perturbed, Exception):
            raise perturbed
        return clean if x == int(x) else perturbed

    return seta.run(pipeline, range(2), [fog], [1], workspace=folder)


CAR, BUS = Detection((0, 0, 10, 10), "car"), Detection((20, 0, 30, 10), "bus")
DOCS = [{"id": n, "title": f"Page {n}", "score": 1 / (n + 1)} for n in range(4)]
KEY = "sk-" + "a1B2c3D4e5F6" * 4


@pytest.mark.parametrize(
    ("clean", "perturbed", "relation", "title"),
    [
        (
            {"cat": 0.9, "dog": 0.1},
            {"cat": 0.2, "dog": 0.8},
            relations.same_label(),
            "reads cat as dog",
        ),
        (np.array([0.9, 0.1]), np.array([0.2, 0.8]), relations.probabilities(), "reads 0 as 1"),
        (("cat", 0.9), ("dog", 0.6), relations.equal(), "reads cat as dog"),
        ("cat", "dog", lambda a, b: a == b, "reads cat as dog"),
        ([CAR, BUS], [BUS], relations.detections(), "loses car objects"),
        ([BUS], [CAR, BUS], relations.detections(), "invents car objects"),
        ([CAR], [Detection(CAR.box, "van")], relations.detections(), "takes car for van"),
        ([CAR], [Detection((2, 0, 12, 10), "car")], relations.detections(), "misplaces car boxes"),
        ("with skim milk", "with skin milk", relations.levenshtein(0), "reads “skim” as “skin”"),
        ("a dark roast latte", "a roast latte", relations.levenshtein(0), "drops “dark”"),
        ("a dark roast", "zzz zzz", relations.levenshtein(0), "gives a wholly different text"),
        ("a dark roast", "", relations.levenshtein(0), "gives nothing"),
        (DOCS[:3], DOCS[1:], relations.top_k(2), "drops “Page 0” from place 1"),
        (["Oslo", "Lima"], ["Lima"], relations.same_set(), "leaves out “Oslo”"),
        ({"size": "big", "n": 1}, {"n": 1}, relations.equal(), "leaves out the field size"),
        ({"a": "x", "t": 1}, {"a": "y", "t": 2}, relations.equal(of="a"), "reads x as y"),
        (1.0, 2.0, relations.close(abs=0.1), "gives a higher number"),
        ([1.0, 0.0], [0.0, 1.0], relations.cosine(), "breaks “cosine similarity”"),
        (1, KeyError("secret row"), relations.equal(), "raises KeyError"),
        ([{"api_key": KEY}, 1], [1], relations.same_set(), "leaves out “{'api_key'"),
    ],
)
def test_each_kind_of_output_has_its_own_words(tmp_path, clean, perturbed, relation, title):
    run = changing(clean, perturbed, relation, tmp_path)
    for one in (run, without_differences(run, tmp_path)):
        [found] = one.failure_groups().title
        assert found.startswith(f"part {title}")
    assert KEY.encode() not in run.path.read_bytes()


def test_characters_make_a_group_where_the_words_do_not_recur(tmp_path):
    pipeline = seta.Pipeline("ocr", source="x")

    @pipeline.component(relations=[relations.levenshtein(0)])
    def reader(x):
        return f"TOTAL {chr(97 + int(x)) * 3}{'0' if x == int(x) else 'O'} paid"

    groups = seta.run(pipeline, range(20), [fog], [1], workspace=tmp_path).failure_groups()
    assert list(groups.title) == ["reader reads “0” as “O”"]


def test_a_tool_that_is_not_called(tmp_path):
    pipeline = seta.Pipeline("agent", source="x")
    planner = pipeline.watch(name="planner")(lambda x: "search" if x == int(x) else "answer")
    search = pipeline.watch(name="search")(lambda: "found")
    pipeline.main(name="solve")(lambda x: search() if planner(x) == "search" else "no idea")
    groups = seta.run(pipeline, range(5), [fog], [1], workspace=tmp_path).failure_groups()
    assert "planner leads to a missing call of search" in set(groups.title)


def test_what_a_call_inherits_is_no_part_of_its_own_error(tmp_path):
    pipeline = seta.Pipeline("mixed", source="x")

    @pipeline.component(relations=[relations.same_set()])
    def first(x):
        return ["a", "b"] if x == int(x) else ["b"]

    @pipeline.component(relations=[relations.same_set()])
    def second(first, x):
        return [*first, "c"] if x == int(x) else first

    run = seta.run(pipeline, range(3), [fog], [1], workspace=tmp_path)
    assert set(run.failure_groups().title) == {"first leaves out “a”", "second leaves out “c”"}
    older = set(without_differences(run, tmp_path).failure_groups().title)
    assert older == {"first leaves out “a”", "second gives another output"}


def objects_in(x):
    sizes = dice(int(x)).integers(4, 40, 3).tolist()
    return [Detection((50 * i, 0, 50 * i + s, s), "sign") for i, s in enumerate(sizes)]


def fanning_out(loses, errs, plain=False):
    """Each is asked of (x, the box's size) on perturbed input."""
    pipeline = seta.Pipeline("items", source="x")

    def detector(x):
        return [one for one in objects_in(x) if x == int(x) or not loses(x, one.box[3])]

    def reader(x, detector):
        return x != int(x) and bool(errs(x, detector.box[3]))

    boxes, labels = [relations.detections()], [relations.equal()]
    if plain:
        detect, read = (
            pipeline.watch(relations=boxes)(detector),
            pipeline.watch(relations=labels)(reader),
        )
        pipeline.main(name="main")(lambda x: [read(x, one) for one in detect(x)])
    else:
        pipeline.component(relations=boxes)(detector)
        pipeline.component(for_each="detector", relations=labels)(reader)
    return pipeline


@pytest.mark.parametrize("plain", [False, True])
def test_small_boxes_are_found_among_the_items_that_a_component_was_called_for(tmp_path, plain):
    pipeline = fanning_out(lambda x, size: False, lambda x, size: size < 13, plain)
    run = seta.run(pipeline, range(80), [fog], [1], workspace=tmp_path)
    [found] = run.slices().itertuples()
    assert (
        found.slice == "reader, by item: box size under 14" and found.rate > 0.8 > found.rest == 0
    )
    assert run.failure_groups().slices[0][0].startswith("box size is under 1")
    results = results_of(run)
    [token] = [one.token for one in seta.analysis.find_slices(results, "any").slices]
    assert selected_rows(Selection(slice=token), results, "any").sum() == found.failed


def test_calls_that_were_never_made_do_not_make_the_other_items_look_weak(tmp_path):
    pipeline = fanning_out(lambda x, size: size < 22, lambda x, size: dice(x, size).random() < 0.5)
    slices = seta.run(pipeline, range(150), [fog], [1], workspace=tmp_path).slices()
    assert set(slices.component) == {"detector"} and "box size under 2" in slices.slice[0]


def test_a_reader_does_not_look_weak_wherever_the_detector_still_calls_it(tmp_path):
    pipeline = fanning_out(lambda x, size: int(x) % 2 and x % 1 > 0.5, lambda x, size: True)
    samples = [seta.Sample(n, meta={"near": n % 2 == 0}) for n in range(40)]
    groups = ran(pipeline, samples, tmp_path).failure_groups()
    [found] = groups[groups.component == "reader"].itertuples()
    assert (found.slices, found.conditions) == ((), ())


def test_errors_that_fall_on_whole_samples_by_chance_concentrate_nowhere(tmp_path):
    pipeline = fanning_out(lambda x, size: False, lambda x, size: dice(int(x), 2).random() < 0.3)
    samples = [
        seta.Sample(n, meta={f"m{i}": dice(n, i, 3).random() for i in range(9)}) for n in range(100)
    ]
    run = ran(pipeline, samples, tmp_path)
    groups = run.failure_groups()
    assert len(groups) and not any([*groups.slices, *groups.conditions]) and run.slices().empty


def test_copies_of_one_sample_make_no_slice(tmp_path):
    samples = [seta.Sample(min(n, 30), id=str(n), meta={"late": n >= 30}) for n in range(45)]
    run = ran(signs(lambda x, speed: speed + (x > 30)), samples, tmp_path)
    assert run.slices().empty and run.failure_groups().slices[0] == ()


def test_a_pair_has_the_part_that_was_judged(tmp_path):
    def text(page):
        return " ".join(page["text"])

    pages = ({"level": [1, 2], "text": ["TOTAL", one]} for one in ("10", "1O"))
    run = changing(*pages, relations.levenshtein(0, of=text), tmp_path)
    [call] = load_pair(results_of(run).header, 0).calls
    [part] = call.judged
    assert (part.name, part.clean, part.perturbed) == ("text", "TOTAL 10", "TOTAL 1O")
    assert call.is_judged_in_parts and run.failure_groups().title[0] == "part reads “0” as “O”"

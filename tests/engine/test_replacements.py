"""Real code in a component's place, and cleaners before one, in every form of pipeline."""

import asyncio

import pytest

import seta
from seta.pipelines.component import Replacement
from seta.pipelines.replacements import Cleaning, replaced
from seta.pipelines.stand_ins import Cleaner

LOWER = Cleaner("lower", "text", str.lower)
FORMS = ["graph", "watched", "async", "attribute"]


def shout(sample, severity, rng):
    return sample.upper()


class Tools:
    def first(self, text):
        return text[0]


def build(form, name="words", tail="!"):
    """Gives the first letter, the last letter and the tail; `first` is the part to replace."""
    pipeline = seta.Pipeline(name, source="text")
    pipeline.resource(lambda: tail, name="tail")
    if form == "graph":
        pipeline.component(lambda text: text[-1], name="last")
        pipeline.component(lambda text: text[0], name="first")
        pipeline.component(lambda first, last, tail: first + last + tail, name="answer")
        return pipeline
    last = pipeline.watch(lambda text: text[-1], name="last", pure=True)
    if form == "attribute":
        pipeline.resource(Tools, name="tools")
        pipeline.watch_attribute("tools", "first")
        pipeline.main(
            lambda text, tools, tail: tools.first(text) + last(text) + tail, name="answer"
        )
    elif form == "watched":
        first = pipeline.watch(lambda text: text[0], name="first")
        pipeline.main(lambda text, tail: first(text) + last(text) + tail, name="answer")
    else:

        @pipeline.watch
        async def first(text):
            await asyncio.sleep(0)
            return text[0]

        @pipeline.main
        async def answer(text, tail):
            return await first(text) + last(text) + tail

    return pipeline


@pytest.fixture
def answers(run):
    def of(pipeline, **options):
        of.run = run(pipeline, ["abc", "def", "ghi"], [shout], **options)
        return of.run.calls().query("component == 'answer'").output.tolist()

    return of


@pytest.mark.parametrize("form", FORMS)
def test_a_replacement_runs_in_the_part_s_place_and_may_read_resources(form, answers):
    pipeline = build(form)
    mixed = replaced(pipeline, [Replacement("first", lambda text, tail: tail + text[1])])
    assert answers(mixed) == ["!BC!", "!EF!", "!HI!"]
    assert answers(pipeline) == ["AC!", "DF!", "GI!"]


@pytest.mark.parametrize("form", FORMS)
def test_a_cleaner_stands_before_one_part_or_before_all(form, answers):
    assert answers(replaced(build(form), [Cleaning(LOWER, "first")]))[0] == "aC!"
    assert answers(replaced(build(form), [Cleaning(LOWER)]))[0] == "ac!"


@pytest.mark.parametrize("form", ["graph", "watched", "attribute"])
def test_only_the_replaced_part_is_called_again(form, answers):
    pipeline = build(form)
    answers(replaced(pipeline, [Replacement("first", lambda text: text[0] * 2)]))
    other = replaced(pipeline, [Replacement("first", lambda text: text[0] * 3)])
    assert answers(other, reuse=answers.run)[0] == "AAAC!"
    assert "last" in answers.run.reused
    assert "first" not in answers.run.reused


def test_a_replacement_travels_to_workers(answers):
    changes = [Replacement("first", lambda text: text[1]), Cleaning(LOWER, "last")]
    assert answers(replaced(build("attribute"), changes), workers=2)[0] == "Bc!"


def test_a_replacement_may_call_the_part_that_it_replaces(answers):
    pipeline = seta.Pipeline("words", source="text")
    first = pipeline.watch(lambda text: text[0], name="first")
    pipeline.main(lambda text: first(text), name="answer")
    mixed = replaced(pipeline, [Replacement("first", lambda text: first(text.lower()))])
    assert answers(mixed) == ["a", "d", "g"]


def test_code_from_another_version_brings_its_resources_glue_and_new_components(answers):
    new = seta.Pipeline("newer", source="words")
    new.resource(lambda: "?", name="tail")
    new.glue(lambda words: words[1:], name="rest")
    new.component(lambda rest: rest[0], name="second")
    first = new.component(lambda second, tail: second + tail, name="first")
    assert answers(replaced(build("graph"), [Replacement("first", first, origin=new)]))[0] == "B?C!"


def test_a_watched_part_from_another_version_calls_that_version_s_parts_through_ours(answers):
    new = seta.Pipeline("newer", source="text")
    last = new.watch(lambda text: "new", name="last")
    helper = new.watch(lambda text: "-", name="helper")
    changes = [
        Replacement("first", lambda text: last(text) + helper(text), origin=new),
        Replacement("last", lambda text: "old"),
    ]
    assert answers(replaced(build("watched"), changes))[0] == "old-old!"


def test_a_component_that_lost_its_reader_does_not_become_an_answer(answers):
    mixed = replaced(build("graph"), [Replacement("answer", lambda first: first.lower())])
    assert answers(mixed) == ["a", "d", "g"]
    assert answers.run.failure_rate("output").value == 0


def test_an_unknown_component_is_refused():
    with pytest.raises(seta.SetaError, match=r"no component 'frist'.*first"):
        replaced(build("graph"), [Replacement("frist", len)])

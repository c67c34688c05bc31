import pytest
import torch

import seta
from seta import Detection, SetaError, relations

EQUAL = [relations.equal()]
CAT, DOG = Detection((0, 0, 10, 10), "cat"), Detection((20, 0, 30, 10), "dog")


def detect(x):
    return [DOG] if x in (1.5, 3.5) else [CAT, DOG]


def classify(x, found):
    return found.label + "?" * (x > 3 and x % 1 > 0)


def plain(key):
    pipeline = seta.Pipeline("plain", source="x")
    detector = pipeline.watch(name="found", relations=[relations.detections()])(detect)
    classifier = pipeline.watch(name="kind", relations=EQUAL, key=key)(classify)

    @pipeline.main(relations=EQUAL)
    def verdict(x):
        return sorted(classifier(x, found) for found in detector(x))

    return pipeline, verdict


def test_plain_code_gives_the_traces_and_alpha_of_its_graph(pipeline, run):
    pipeline.component(name="found", relations=[relations.detections()])(detect)
    pipeline.component(name="kind", relations=EQUAL, for_each="found")(classify)
    pipeline.component(name="verdict", relations=EQUAL)(lambda kind: sorted(kind))
    graph, code = (run(one, [1, 2, 3, 4]) for one in (pipeline, plain(lambda found: found)[0]))
    assert code.attribution().equals(graph.attribution())
    columns = ["pair", "component", "status", "first", "clean_output", "output"]
    assert code.calls()[columns].equals(graph.calls()[columns])


def test_without_a_key_calls_align_by_their_item(run):
    assert list(run(plain(None)[0], [1]).calls().status)[1:3] == ["ok", "missing"]


def test_without_replay_a_lost_item_leaves_the_pair_unscored_with_the_key_to_give(run):
    [reason] = run(plain(None)[0], [1, 2], replay=False).pairs().query("status != 'scored'").reason
    assert "'kind'" in reason and "key=lambda found: found" in reason


def test_without_replay_the_advice_rests_on_the_first_violation(run):
    result = run(plain(lambda found: found.label)[0], list(range(4, 20)), replay=False)
    assert result.attribution().alpha["verdict"] == result.attribution().alpha["kind"]
    assert result.advice().components == ("kind",)


def test_watched_functions_work_as_before_outside_a_run():
    assert plain(None)[1](2) == ["cat", "dog"]


def test_without_replay_a_branch_on_values_in_spec_is_the_main_functions_doing(pipeline, run):
    measure = pipeline.watch(name="measure", relations=[relations.close(abs=1)])(lambda x: x)
    refine = pipeline.watch(name="refine", relations=EQUAL)(lambda: 0)
    pipeline.main(name="main", relations=EQUAL)(lambda x: refine() if measure(x) % 1 else 0)
    result = run(pipeline, [1], replay=False)
    assert list(result.calls().query("first").status) == ["extra"]
    assert list(result.pairs()["first"]) == ["main"]
    assert result.failure_rate("output").value == 0


def test_an_error_that_the_code_catches_itself_is_still_seen(pipeline, run):
    parse = pipeline.watch(name="parse", relations=EQUAL)(lambda x: range(9)[x])

    @pipeline.main(relations=EQUAL)
    def main(x):
        try:
            return parse(x)
        except TypeError:
            return int(x)

    assert list(run(pipeline, [1]).calls().status) == ["raised", "ok"]


@pytest.mark.parametrize("as_resource", [False, True])
def test_submodules_of_a_torch_module_are_watched_by_name(as_resource, pipeline, run):
    net = torch.nn.Sequential(torch.nn.Hardtanh(0, 2), torch.nn.Threshold(1.2, 0))
    pipeline.resource(lambda: net, name="model")
    for path, tolerance in (("0", 1), ("1", 0.1)):
        pipeline.watch_module(
            "model" if as_resource else net, path, relations=[relations.close(abs=tolerance)]
        )
    pipeline.main(name="main", relations=EQUAL)(
        lambda x, model: model(torch.tensor(x * 1.0)).item()
    )
    assert list(run(pipeline, [1, 5]).pairs().violating) == [("1", "main"), ()]
    assert "forward" not in vars(net[0])


def test_watched_parts_need_a_main_function(pipeline, run):
    pipeline.watch(name="part", relations=EQUAL)(lambda x: x)
    with pytest.raises(SetaError, match="exactly one @pipeline"):
        run(pipeline)


@pytest.mark.parametrize("reorders", [False, True])
def test_a_call_that_a_violation_cut_off_is_not_put_down_to_main(reorders, pipeline, run):
    @pipeline.watch(relations=[relations.detections()])
    def detector(x):
        return [DOG, CAT] if reorders and x % 1 else [CAT, DOG]

    @pipeline.watch(relations=EQUAL, key=lambda found: found)
    def is_wanted(x, found):
        return not (x % 1 and found == CAT)

    @pipeline.watch(relations=EQUAL, key=lambda found: found)
    def read(found):
        return found.label

    @pipeline.main(relations=[relations.same_set()])
    def main(x):
        return [read(found) for found in detector(x) if is_wanted(x, found)]

    assert set(run(pipeline).pairs()["first"]) == {"is_wanted"}


@pytest.mark.parametrize(
    ("iou", "found_at"),
    [
        (0.3, lambda x: Detection((x % 1 * 16, 0, 20 + x % 1 * 16, 20))),
        (0.9, lambda x: (x % 1, 0, 20, 20)),
    ],
    ids=["a loose relation", "a bare box"],
)
def test_keys_align_wherever_the_detectors_relation_holds(iou, found_at, pipeline, run):
    detector = pipeline.watch(name="detector", relations=[relations.detections(iou=iou)])(
        lambda x: [found_at(x)]
    )
    kind = pipeline.watch(name="kind", relations=EQUAL, key=lambda found: found)(lambda found: 1)
    pipeline.main(name="main", relations=EQUAL)(lambda x: [kind(found) for found in detector(x)])
    assert run(pipeline).failure_rate().value == 0


def test_a_first_violator_that_is_as_common_in_passing_pairs_is_not_named(pipeline, run):
    ignored = pipeline.watch(name="ignored", relations=EQUAL)(lambda x: x)
    culprit = pipeline.watch(name="culprit", relations=EQUAL)(lambda x: 0 < x % 2 < 1)
    pipeline.main(name="main", relations=EQUAL)(lambda x: (ignored(x), culprit(x))[1])
    advice = run(pipeline, list(range(60)), replay=False).advice("output")
    assert (advice.components, advice.leaders) == ((), ("ignored",))


def test_a_skipped_call_is_put_down_to_the_part_that_should_have_made_it(pipeline, run):
    tool = pipeline.watch(name="tool", relations=EQUAL)(lambda: 1)
    agent = pipeline.watch(name="agent", relations=EQUAL)(lambda x: 0 if x % 1 else tool())
    pipeline.main(name="main", relations=EQUAL)(lambda x: agent(x))
    assert set(run(pipeline).pairs()["first"]) == {"agent"}

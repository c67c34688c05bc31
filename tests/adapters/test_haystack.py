import uuid

import pytest

import seta
from seta.adapters import from_haystack

TEXTS = ["one parcel", "two parcels", "a late train"]


def shouted(text, severity, rng):
    return text.upper()


def gated(key, as_messages):
    """A gate reads one entry of what a generator reports of its reply."""
    import haystack
    from haystack.dataclasses import ChatMessage

    @haystack.component
    class Generator:
        @haystack.component.output_types(replies=list, meta=list)
        def run(self, text: str):
            meta = {"id": uuid.uuid4().hex, "usage": {"prompt_tokens": text.count("A")}}
            meta |= {key: text.isupper()} if key else {}
            if as_messages:
                return {"replies": [ChatMessage.from_assistant("Yes", meta=meta)], "meta": []}
            return {"replies": ["Yes"], "meta": [meta]}

    @haystack.component
    class Gate:
        @haystack.component.output_types(is_held=bool, replies=list)
        def run(self, replies: list, meta: list):
            return {"is_held": (meta or [replies[0].meta])[0].get(key), "replies": replies}

    graph = haystack.Pipeline()
    graph.add_component("llm", Generator())
    graph.add_component("gate", Gate())
    graph.connect("llm.replies", "gate.replies")
    graph.connect("llm.meta", "gate.meta")
    return from_haystack(graph, inputs=lambda text: {"text": text})


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")


@pytest.mark.parametrize("as_messages", [True, False])
@pytest.mark.parametrize("key", ["finish_reason", "confidence"])
def test_a_replys_metadata_is_its_generators_output(key, as_messages, tmp_path):
    run = seta.run(gated(key, as_messages), TEXTS, [shouted], [1], workspace=tmp_path)
    assert run.causes("output").share["llm"] == 1


def test_ids_and_usage_make_no_failure(tmp_path):
    run = seta.run(gated(None, True), TEXTS, [shouted], [1], workspace=tmp_path)
    assert run.failure_rate("output").value == 0

import functools
from types import ModuleType, SimpleNamespace

import pytest

from seta import SetaError, relations


def fragile(x):
    return x % 1 > 0


class Model:
    threshold = 0

    def __call__(self, x):
        return x % 1 > self.threshold


class Library:
    def __init__(self):
        self.eager, self.lazy = Model(), None

    def method(self, x):
        return fragile(x)

    static = staticmethod(fragile)

    @classmethod
    def of_class(cls, x):
        return fragile(x)

    @functools.cached_property
    def cached(self):
        return Model()

    def use(self, name, x):
        if self.lazy is None:
            self.lazy = Model()
            self.lazy.threshold = 0.1
        if not hasattr(self, "unborn"):
            self.unborn = Model()
        return getattr(self, name)(x)


class Slotted:
    __slots__ = ("model",)


def culprit(pipeline, run):
    result = run(pipeline)
    assert result.attribution().activations.iloc[0] == 3
    return result.causes("output").share.idxmax()


@pytest.mark.parametrize("owner", ["object", "class", "resource"])
@pytest.mark.parametrize(
    "name", ["method", "static", "of_class", "eager", "lazy", "unborn", "cached"]
)
def test_an_attribute_is_watched_and_then_left_as_it_was(owner, name, pipeline, run):
    library, before = Library(), dict(vars(Library))
    pipeline.resource(lambda: library, name="engine")
    pipeline.watch_attribute({"object": library, "class": Library}.get(owner, "engine"), name)
    pipeline.main(name="main")(lambda x: library.use(name, x))
    assert culprit(pipeline, run) == name
    assert {"__slotnames__": []} | dict(vars(Library)) == {"__slotnames__": []} | before  # pickle's
    assert {type(value) for value in vars(library).values()} == {Model}
    assert library.lazy.threshold == 0.1


def test_only_the_named_instance_is_watched(pipeline, run):
    watched, other = Slotted(), Slotted()
    watched.model, other.model = (lambda x: 0), Model()
    pipeline.watch_attribute(watched, "model", relations=[relations.equal()])
    pipeline.main(name="main")(lambda x: (watched.model(x), other.model(x)))
    assert culprit(pipeline, run) == "main"


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize("make", [lambda: ModuleType("library"), SimpleNamespace])
def test_a_modules_function_is_watched_even_if_it_is_made_on_first_use(
    make, is_lazy, pipeline, run
):
    module = make()
    module.predict = None if is_lazy else fragile
    pipeline.watch_attribute(module, "predict")

    @pipeline.main
    def main(x):
        module.predict = module.predict or fragile
        return module.predict(x)

    assert culprit(pipeline, run) == "predict"
    assert module.predict is fragile


@pytest.mark.parametrize(
    ("owner", "name", "message"),
    [
        (Model(), "threshold", "cannot be called"),
        (functools, "partail", "Did you mean 'partial'"),
        (str, "upper", "compiled"),
        (Library(), "eager.threshold", "one attribute"),
    ],
)
def test_what_cannot_be_watched_is_refused(owner, name, message, pipeline):
    with pytest.raises(SetaError, match=message):
        pipeline.watch_attribute(owner, name)


def test_submodules_are_seen_on_the_fused_transformer_path(pipeline, run):
    import torch

    net = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval().requires_grad_(False)
    pipeline.watch_module(net, "linear1")
    pipeline.main(name="whole")(lambda x: net(torch.arange(8.0)[None, None] * x))
    assert run(pipeline).attribution().activations["linear1"] == 3
    assert torch.backends.mha.get_fastpath_enabled()

"""The table of libraries whose models are found. One that is not imported costs nothing."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.clients import HTTP_LIBRARIES, chat_call
from seta.discovery.programs import conversation_call, program_call, waiting_call
from seta.pipelines.attributes import is_mutable
from seta.pipelines.component import Function

TOOL, CHAT, SPACY, TORCH = "tool", "chat client", "spaCy component", "torch module"
# It can only be reported: what it reads and writes is no argument or result of any one call.
PROCESS = "program behind Popen"


@dataclass(frozen=True)
class Library:
    """Where a library calls its models.

    `home` is a module, or `module:Class` for that class and its subclasses, and `attributes` are
    what is called there. `label` is what the library calls a model, and `accepts` says whether it
    is one. The models that one calls are parts too only if it `encloses` them. `adapt` makes the
    `ModelCall`, where the library's own arguments and result will not do.
    """

    kind: str
    home: str
    attributes: tuple[str, ...] = ("__call__",)
    label: Callable[[Any], str] = lambda model: ""
    accepts: Callable[[Any], bool] = lambda model: True
    encloses: bool = False
    adapt: Callable[..., ModelCall | None] | None = None

    def owner(self) -> Any:
        """Its class or module, if that is loaded."""
        module, _, name = self.home.partition(":")
        loaded = sys.modules.get(module)
        return vars(loaded).get(name) if loaded and name else loaded

    def places(self) -> Iterator[tuple[Any, str]]:
        """Each (class or module, attribute) through which a model may be called."""
        if not isinstance(owner := self.owner(), type):
            yield from ((owner, name) for name in self.attributes if owner)
            return
        classes = [owner]
        for one in classes:
            classes += type.__subclasses__(one)
        # A mixin may bring the method, and where no class has it, the instances do.
        classes = list(dict.fromkeys(base for one in classes for base in one.__mro__[:-1]))
        for name in self.attributes:
            yield from ((one, name) for one in classes if name in vars(one) and is_mutable(one))
            if not any(name in vars(one) for one in owner.__mro__):
                yield owner, name

    def call(
        self, model: Any, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> ModelCall | None:
        if self.adapt:
            return self.adapt(model, function, *args, **kwargs)
        return ModelCall(function, args, kwargs, model, self.label(model))


def _has_weights(module: Any) -> bool:
    """A resize or a normalisation is a module too. A quantised one has no parameters."""
    return next(module.parameters(), None) is not None or bool(module.state_dict())


def _is_a_member(estimator: Any) -> bool:
    """Not a pipeline, union, stack, vote or search, which only hands data to named members."""
    holders = ("steps", "transformers_", "transformer_list", "named_estimators_", "best_estimator_")
    return not any(name in vars(estimator) for name in holders)


def _model_file(session: Any) -> str:
    return Path(getattr(session, "_model_path", None) or "").stem


def _tool(home: str, *attributes: str, **more: Any) -> Library:
    def name(tool: Any) -> str:
        return str(getattr(tool, "name", None) or tool.metadata.name)

    return Library(TOOL, home, attributes, name, encloses=True, **more)


_SKLEARN = ("predict", "predict_proba", "decision_function", "transform")
_ONNX = "onnxruntime.capi.onnxruntime_inference_collection:Session"
_LLAMA = "llama_index.core"

# A function of the user's that a chat is offered by name. It has no place that is known beforehand.
OWN_TOOL = Library(TOOL, "", encloses=True)

LIBRARIES = (
    Library(TORCH, "torch.nn:Module", ("_call_impl", "generate"), accepts=_has_weights),
    Library("ONNX session", _ONNX, ("run",), _model_file),
    Library("transformers pipeline", "transformers.pipelines.base:Pipeline"),
    Library("scikit-learn step", "sklearn.base:BaseEstimator", _SKLEARN, accepts=_is_a_member),
    Library(SPACY, "spacy.language:Language", ("pipeline",)),
    Library("RapidOCR model", "rapidocr.ch_ppocr_det.main:TextDetector"),
    Library("RapidOCR model", "rapidocr.ch_ppocr_cls.main:TextClassifier"),
    Library("RapidOCR model", "rapidocr.ch_ppocr_rec.main:TextRecognizer"),
    Library("program", "subprocess", ("run", "call"), adapt=program_call),
    Library("program", "subprocess:Popen", ("communicate",), adapt=conversation_call),
    Library("program", "pytesseract.pytesseract", ("run_and_get_output",), lambda _: "tesseract"),
    Library(PROCESS, "subprocess:Popen", ("wait",), adapt=waiting_call),
    *(
        Library(CHAT, f"{library}:{form}Client", ("send",), adapt=chat_call)
        for library in HTTP_LIBRARIES
        for form in ("", "Async")
    ),
    Library("DSPy predictor", "dspy.predict.predict:Predict", ("forward", "aforward")),
    Library(
        "retriever", "langchain_core.retrievers:BaseRetriever", ("invoke", "ainvoke"), encloses=True
    ),
    Library(
        "retriever",
        f"{_LLAMA}.base.base_retriever:BaseRetriever",
        ("retrieve", "aretrieve"),
        encloses=True,
    ),
    Library(
        "reranker",
        f"{_LLAMA}.postprocessor.types:BaseNodePostprocessor",
        ("postprocess_nodes",),
        encloses=True,
    ),
    _tool("langchain_core.tools.structured:StructuredTool", "func", "coroutine"),
    _tool("langchain_core.tools.simple:Tool", "func", "coroutine"),
    _tool(
        "langchain_core.tools.base:BaseTool",
        *("_run", "_arun"),
        accepts=lambda tool: not hasattr(tool, "coroutine"),
    ),
    _tool("pydantic_ai._function_schema:FunctionSchema", "function"),
    _tool(f"{_LLAMA}.tools.function_tool:FunctionTool", "_fn", "_async_fn"),
    _tool("dspy.adapters.types.tool:Tool", "func"),
)

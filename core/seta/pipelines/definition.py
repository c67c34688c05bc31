"""`seta.Pipeline`: where users declare their components."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar, Unpack, cast, overload

from seta.errors import SetaError
from seta.pipelines.attributes import check_attribute
from seta.pipelines.component import (
    Attribute,
    Bare,
    Declaration,
    Errors,
    Found,
    Function,
    Replacement,
    declare,
    name_of,
)
from seta.pipelines.interception import intercepted
from seta.pipelines.stubs import Stub, stub_of
from seta.usercode.notebooks import is_called_from_cell, running_cell

F = TypeVar("F", bound=Function)
META = "meta"


class Options(TypedDict, total=False):
    """What every way of declaring a component accepts."""

    output: bool
    retry_on: Errors
    retries: int
    correct: Function | None
    truth: Function | None
    validate: Function | None
    abstains: Function | None
    deadline: float | None
    role: str | None
    uses: Sequence[str]
    version: str | float | None


class Pipeline:
    """A graph of components, or one plain function with watched parts.

    Args:
        name: What its runs are called.
        source: The parameter name under which components read the sample.
        description: One sentence for the dashboard.
        samples: The default data: a path, a sequence, or a function that returns either.
        perturbations: The default ones; otherwise a preset that suits the data.
        severities: The default ones; otherwise 1 to 5.
        load: Reads a format of your own: it takes the path and returns values or `Sample`s.
        repeats: The default number of clean traces of each sample, for random models.
        clips: How video files are cut, as for `load_samples`.
        fields: Columns of a table. Each sample is then a dict of them.

    Raises:
        SetaError: The name is empty, or `source` is no usable parameter name.

    Example:
        >>> seta.Pipeline("tickets", source="text", perturbations=["keyboard_typos"])
    """

    def __init__(
        self,
        name: str,
        source: str = "image",
        *,
        description: str = "",
        samples: Any = None,
        perturbations: Any = None,
        severities: Any = None,
        load: Function | None = None,
        repeats: int = 1,
        clips: str | None = None,
        fields: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise SetaError(f'A pipeline needs a name, not {name!r}: seta.Pipeline("street").')
        if not isinstance(source, str) or not source.isidentifier() or source == META:
            raise SetaError(f"source={source!r} is no usable parameter name. Try source='image'.")
        self.name = name
        self.source = source
        self.description = description
        self.samples = samples
        self.perturbations = perturbations
        self.severities = severities
        self.load = load
        self.repeats = repeats
        self.clips = clips
        self.fields = fields
        self._declarations: dict[str, Declaration] = {}
        self._resources: dict[str, Function] = {}
        self._versions: dict[str, str | float | None] = {}
        self._glue: dict[str, Function] = {}
        # By a fix's name, and then by the component that it replaces.
        self._fixes: dict[str, dict[str, Replacement]] = {}
        self._stubs: tuple[Stub, ...] = ()
        # By component, the framework's object for a tool.
        self._tools: dict[str, Any] = {}
        # The function whose parts are yet to be found, and then the hooks for those parts.
        self._bare: Bare | None = None
        self._found: Found | None = None
        # What loading it, finding its parts and an estimate have used, until a run counts it.
        self._spent: Counter[tuple[str, str, str]] = Counter()
        # The other versions whose watched parts its borrowed code may call.
        self._other_names: tuple[str, ...] = ()
        # For each name: what it was declared as, and during which run of a notebook's cell.
        self._claims: dict[str, tuple[str, int | None]] = {}

    def __repr__(self) -> str:
        return f"<Pipeline {self.name!r}: {', '.join(self._declarations)}>"

    def __getstate__(self) -> dict[str, Any]:
        # Workers are sent their samples and perturbations; the defaults may be large.
        return vars(self) | {
            "samples": None,
            "load": None,
            "perturbations": None,
            "_spent": Counter(),
        }

    @overload
    def resource(
        self, function: F, *, name: str | None = None, version: str | float | None = None
    ) -> F: ...
    @overload
    def resource(
        self, *, name: str | None = None, version: str | float | None = None
    ) -> Callable[[F], F]: ...
    def resource(
        self, function: Any = None, *, name: str | None = None, version: str | float | None = None
    ) -> Any:
        """Declares something to load once per worker. It may read `device` and other resources.

        Args:
            function: The loader. Leave it out to use the method as a decorator with options.
            name: What its readers call it. By default, the function's name.
            version: Change it with the weights, and no earlier call of its readers is reused.

        Raises:
            SetaError: The name is taken, or the version is neither text nor a number.

        Example:
            >>> @pipeline.resource(version="2024-06")
            ... def model(device):
            ...     return torch.load("model.pt", map_location=device)
        """
        if function is None:
            return functools.partial(self.resource, name=name, version=version)
        name = name_of(function, name, "resource")
        if not isinstance(version, str | int | float | None):
            raise SetaError(
                f"Resource '{name}': version= must be text or a number, not {version!r}."
            )
        self._claim(name, "Resource")
        self._resources[name], self._versions[name] = function, version
        return function

    @overload
    def glue(self, function: F, *, name: str | None = None) -> F: ...
    @overload
    def glue(self, *, name: str | None = None) -> Callable[[F], F]: ...
    def glue(self, function: Any = None, *, name: str | None = None) -> Any:
        """Declares code that only prepares an input, such as a prompt template or a crop.

        Glue is never judged or blamed. It counts as part of each component that reads it, and
        runs for each call of that one. Its parameter names say what it reads.

        Args:
            function: The glue. Leave it out to use the method as a decorator with options.
            name: What its readers call it. By default, the function's name.

        Raises:
            SetaError: The name is taken.

        Example:
            >>> @pipeline.glue
            ... def prompt(question, retriever):
            ...     return f"{retriever[0]} Question: {question}"
        """
        if function is None:
            return functools.partial(self.glue, name=name)
        name = name_of(function, name, "glue")
        self._claim(name, "Glue")
        self._glue[name] = function
        return function

    def component(
        self,
        function: Function | None = None,
        /,
        *,
        relations: Any = None,
        name: str | None = None,
        for_each: str | None = None,
        when: Function | None = None,
        key: Function | None = None,
        match_iou: float | None = None,
        batch: int | None = None,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Callable[[F], F]:
        """Declares a component of a graph. Its parameter names say what it reads.

        Args:
            function: The component, which may be async. Leave it out to use the method as a
                decorator with options.
            relations: What may change in its output. With none it is not judged, yet has a share;
                an output is then held to `equal()`.
            name: By default, the function's name.
            for_each: The component for each of whose items it is called; or the sample's name, for
                each frame of a video.
            when: A function of one upstream component, or of its item, that says whether to call.
            key: From an item to its identity: for those of `for_each`, or else those it returns.
            match_iou: The overlap from which two boxes can be one item. By default that of the
                producer's `detections()`, or 0.5.
            batch: Each argument but the resources is then a list of up to this many calls, from any
                samples, conditions and items. Return a list of that length. A batch that raises is
                run again call by call.
            timeout: Seconds for one call, or one batch.
            output: Marks an output. If none is marked, those that nobody reads are the outputs.
            retry_on: Errors that are not the model's. They, rate limits and running out of memory
                are retried, also inside a group or another error: after 0.1 s, then three times as
                long each time or as `Retry-After` asks, at most 60 s. Then the pair is unscored,
                and redone on resume.
            retries: How often; 3 if not given. Unless it is 0, a rate limit is retried for 70 s.
            correct: From `(output, label)` to True, False, or None for no answer. Further
                parameters name the call's inputs, `meta` or resources. It adds true accuracy, and
                on an output `failure="wrong"`.
            truth: Gives the right output, or None if that is unknown, for `Run.clean_errors`. Its
                parameters name `label`, `meta`, the call's inputs or resources.
            validate: A function of the output. Returning False or raising breaks the criterion
                "valid".
            abstains: On an output or the main function: whether an answer says that there is
                none. An injected fault that leads to such an answer is flagged, not silent.
            deadline: Seconds. A slower call breaks the criterion "seconds"; on a clean sample that
                sets the sample aside, so warm the model up in its resource.
            role: Its role in fault trees, such as "agent" or "vote". A "tool" is also listed before
                a run, and replay calls it only with arguments that are new to the sample.
            uses: Names of the models and runtimes that it shares, for fault trees.
            version: Text or a number. A new one ends the reuse of its calls. One that calls a
                service is reused only if it has one.

        Raises:
            SetaError: The name is taken, or an option is wrong. An unknown input or a cycle is
                refused when a run starts, before any model is called.

        Example:
            >>> @pipeline.component(for_each="detector", relations=[relations.same_label()])
            ... def classifier(image, detector, model): ...
        """
        routing = {"for_each": for_each, "when": when, "key": key, "match_iou": match_iou}

        def register(function: F) -> F:
            self._add(function, name, relations, options, batch=batch, timeout=timeout, **routing)
            return function

        return register if function is None else register(cast(Any, function))

    def watch(
        self,
        function: Function | None = None,
        /,
        *,
        relations: Any = None,
        name: str | None = None,
        key: Function | None = None,
        stateful: bool = False,
        pure: bool = False,
        **options: Unpack[Options],
    ) -> Callable[[F], F]:
        """Marks a part of existing code as a component. Outside a run it behaves as before.

        The part may be a function, a method, a generator, or an async one of these.

        Args:
            function: The part. Leave it out to use the method as a decorator with options.
            relations: What may change in its result. With none it is not judged, yet has a share.
            name: By default, the function's name.
            key: Takes some of its parameters by name, and says which call is which.
            stateful: It remembers earlier calls, as a tracker does, and so is never skipped.
                The main function must make or reset that state.
            pure: Its result depends on its arguments alone, and it has no other effect. A perturbed
                trace then skips a call that the sample has had before.
            **options: As for `component`.

        Raises:
            SetaError: The name is taken, or an option is wrong.

        Example:
            >>> @pipeline.watch(relations=[relations.equal()], key=lambda box: box)
            ... def classify(image, box): ...
        """
        watched = {"form": "watched", "key": key, "stateful": stateful, "pure": pure}

        def register(function: F) -> F:
            declared = self._add(function, name, relations, options, **watched)
            return cast(F, intercepted(self.name, declared.name, function))

        return register if function is None else register(cast(Any, function))

    def watch_attribute(
        self,
        owner: Any,
        attribute: str,
        *,
        relations: Any = None,
        name: str | None = None,
        key: Function | None = None,
        stateful: bool = False,
        pure: bool = False,
        **options: Unpack[Options],
    ) -> None:
        """Marks a method or callable attribute of code that you do not edit.

        It is replaced only while the main function runs, and may be made on first use.

        Args:
            owner: An object, a class (for all its instances), a module, or a resource's name.
            attribute: The attribute's name.
            relations: What may change in its result. With none it is not judged, yet has a share.
            name: By default, the attribute's name.
            key: As for `watch`.
            stateful: As for `watch`.
            pure: As for `watch`.
            **options: As for `component`.

        Raises:
            SetaError: The attribute cannot be called or replaced, or the name is taken.

        Example:
            >>> pipeline.watch_attribute(engine, "text_det", name="detector")
        """
        if not isinstance(attribute, str) or not attribute.isidentifier():
            raise SetaError(
                f"watch_attribute needs the name of one attribute, not {attribute!r}. "
                'For engine.reader.read, write watch_attribute(engine.reader, "read").'
            )
        if not isinstance(owner, str):
            check_attribute(owner, attribute)
        # Only for its code digest: looking the attribute up could load a model.
        found = None if isinstance(owner, str) else inspect.getattr_static(owner, attribute, None)
        function = found if inspect.isfunction(found) else Pipeline.watch_attribute
        watched = {"form": "watched", "key": key, "stateful": stateful, "pure": pure}
        where = Attribute(owner, attribute)
        self._add(function, name or attribute, relations, options, attribute=where, **watched)

    def watch_module(
        self,
        module: Any,
        path: str = "",
        *,
        relations: Any = None,
        name: str | None = None,
        pure: bool = False,
        **options: Unpack[Options],
    ) -> None:
        """Marks a submodule of a PyTorch model. Fused paths that would skip it are turned off.

        Args:
            module: A `torch.nn.Module`, or the name of the resource that loads one.
            path: The submodule, as `named_modules` calls it. By default, the whole.
            relations: What may change in its result. With none it is not judged, yet has a share.
            name: By default, the path.
            pure: As for `watch`.
            **options: As for `component`.

        Raises:
            SetaError: There is no such submodule, or the name is taken.

        Example:
            >>> pipeline.watch_module(model, "backbone", relations=[relations.cosine(0.9)])
        """
        if isinstance(module, str):
            forward, whole = self.watch_module, module
        else:
            forward, whole = submodule_of(module, path).forward, type(module).__name__
        name = name or path or whole
        where = Attribute(module, "forward", path)
        self._add(forward, name, relations, options, form="watched", attribute=where, pure=pure)

    def stub(self, owner: Any, attribute: str, *, returns: Any = None) -> None:
        """Makes sure that a function with an effect never really runs during a run.

        That holds for every reference to it, such as the one that an agent's framework keeps.

        Args:
            owner: A module, a class (for all its instances) or an object.
            attribute: The name of its function, method or tool.
            returns: What each call gives, or a function of the call's arguments.

        Raises:
            SetaError: There is no such attribute, or it is not written in Python.

        Example:
            >>> import smtplib
            >>> pipeline.stub(smtplib.SMTP, "sendmail", returns={})
        """
        self._stubs += (stub_of(owner, attribute, returns),)

    def main(
        self,
        function: Function | None = None,
        /,
        *,
        relations: Any = None,
        name: str | None = None,
        timeout: float | None = None,
        **options: Unpack[Options],
    ) -> Callable[[F], F]:
        """Hands over the function that calls the watched parts. Its result is the final answer.

        It may be async. Replay runs it several times for a pair, so it should not send or save
        anything that must happen only once.

        Args:
            function: Reads the sample, `meta` and resources, by its parameter names.
            relations: What may change in the answer. By default, nothing.
            name: By default, the function's name.
            timeout: Seconds for one run of it.
            **options: As for `component`.

        Raises:
            SetaError: The name is taken, or an option is wrong.

        Example:
            >>> @pipeline.main
            ... def ask(question):
            ...     return generate(question, retrieve(question))
        """

        def register(function: F) -> F:
            self._add(function, name, relations, options, form="main", timeout=timeout)
            return function

        return register if function is None else register(cast(Any, function))

    def fix(
        self, component: str, *, name: str | None = None, version: str | float | None = None
    ) -> Callable[[F], F]:
        """Declares a candidate replacement, which only `seta.try_fixes` puts in place.

        It takes the component's parameters, may read resources, and may call the code that it
        replaces. For a watched attribute it takes the arguments of the call.

        Args:
            component: What it replaces. Fixes of one name for several components are one fix.
            name: By default, the function's name.
            version: As for `component`.

        Raises:
            SetaError: The component is not given by name, or has a fix of this name already.

        Example:
            >>> @pipeline.fix("classifier")
            ... def mirrored(image, detector, model): ...
        """
        if not isinstance(component, str):
            raise SetaError('Name the component that the fix replaces: @pipeline.fix("matcher").')

        def register(function: F) -> F:
            title = name_of(function, name, "fix")
            places = self._fixes.setdefault(title, {})
            if component in places and not is_called_from_cell():
                raise SetaError(f"'{component}' has two fixes called '{title}'. Rename one.")
            places[component] = Replacement(component, function, version)
            return function

        return register

    def _add(
        self, function: Function, name: str | None, relations: Any, options: Options, **more: Any
    ) -> Declaration:
        name = name_of(function, name, "component")
        if unknown := sorted(set(options) - set(Options.__annotations__)):
            raise SetaError(f"Component '{name}' has no option {unknown[0]}=. Check its spelling.")
        declared = declare(function, name, relations, **options, **more)
        if name in self._declarations and self._declarations[name].is_found:
            del self._declarations[name]  # The user's own word comes before what was found.
            self._tools.pop(name, None)
        self._claim(name, "Component")
        self._declarations[name] = declared
        return declared

    def _take_spent(self) -> Counter[tuple[str, str, str]]:
        spent = self._spent.copy()
        self._spent.clear()  # Its copies share it.
        return spent

    def _claim(self, name: str, what: str) -> None:
        taken = (
            dict.fromkeys(self._declarations, "a component")
            | dict.fromkeys(self._resources, "a resource")
            | dict.fromkeys(self._glue, "glue")
            | {self.source: "the sample", META: "the sample's extra fields"}
        )
        was, cell = self._claims.get(name, ("", None))
        is_edited = was == what and cell != running_cell() and is_called_from_cell()
        if name in taken and not is_edited:
            raise SetaError(
                f"{what} '{name}' has a duplicate name: in pipeline '{self.name}' it already "
                f"means {taken[name]}. Rename one, or give name=."
            )
        self._claims[name] = what, running_cell()


def submodule_of(module: Any, path: str) -> Any:
    if not hasattr(module, "get_submodule"):
        raise SetaError(f"watch_module needs a torch.nn.Module, not {type(module).__name__}.")
    try:
        return module.get_submodule(path)
    except AttributeError:
        children = ", ".join(name for name, _ in module.named_children())
        raise SetaError(
            f"{type(module).__name__} has no submodule '{path}'. Its children: {children}."
        ) from None

"""The models among a call's arguments: objects that are known by which one they are."""

import inspect
import itertools
import threading
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

_MOST_MODELS = 256


class Models:
    """Numbers the objects that are not copied. It holds on to them, so that no id is used again."""

    def __init__(self, resources: Iterable[Any]) -> None:
        self._resources = list(resources)
        self._known: OrderedDict[int, tuple[Any, int, int]] = OrderedDict()
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    def __contains__(self, value: Any) -> bool:
        is_known = id(value) in self._known or any(value is one for one in self._resources)
        return is_known or callable(value)

    def identify(self, models: Iterable[Any], run: int) -> tuple[bytes, bool]:
        """Which objects these are, and whether all are older than this run of the main function.

        A newer one may hold the sample, or a state. A function that is made anew for each run, as a
        callback is, counts by its code.
        """
        names: list[object] = []
        are_known = True
        for model in models:
            # Each look at a method makes a new object.
            is_method = inspect.ismethod(model) or inspect.isbuiltin(model)
            number, first_seen = self._number(model.__self__ if is_method else model, run)
            if inspect.isfunction(model) and first_seen == run > 0:
                names.append(id(model.__code__))
            else:
                names.append((number, is_method and model.__name__))
                are_known &= first_seen != run
        return repr(names).encode(), are_known

    def _number(self, model: Any, run: int) -> tuple[int, int]:
        with self._lock:
            known = self._known.setdefault(id(model), (model, next(self._numbers), run))
            self._known.move_to_end(id(model))
            if len(self._known) > _MOST_MODELS:
                self._known.popitem(last=False)
        return known[1:]

"""Rewording by a function or a chat model of the user's. Each text is reworded once."""

import inspect
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.perturbations.base import Perturbation
from seta.values.digest import digest

_INSTRUCTION = (
    "Reword the user's text as another person might have put it. Keep its meaning, its language, "
    "and all names and numbers. Do not answer it. Reply with the reworded text alone."
)


def paraphrase(
    rewrite: Any,
    store: str | os.PathLike[str],
    *,
    model: str | None = None,
    name: str = "paraphrase",
) -> Perturbation:
    """The same text in other words. It is scored once, as severity 1.

    Args:
        rewrite: A function from a text to a text, or an OpenAI or Anthropic client. Not async.
        store: A folder that keeps each rewording, so that all runs and workers get the same one.
            Another `model`, or other source code of the function, makes new ones.
        model: The client's model.
        name: What runs call it.

    Raises:
        SetaError: `rewrite` is neither, or a client has no `model`.

    Example:
        >>> polite = paraphrase(lambda text: f"Could you tell me: {text}", "paraphrases/")
        >>> seta.perturb("Why?", polite)
        'Could you tell me: Why?'
    """
    maker = model or getattr(rewrite, "__qualname__", type(rewrite).__name__)
    if callable(rewrite):
        with suppress(OSError, TypeError):
            maker += inspect.getsource(rewrite)
    elif model and (hasattr(rewrite, "chat") or hasattr(rewrite, "messages")):
        rewrite = _ByChat(rewrite, model)
    else:
        raise SetaError("paraphrase needs a function of a text, or a chat client and its model=.")
    stored = _Stored(rewrite, Path(store).expanduser().absolute(), maker)
    return Perturbation(
        name, stored, "wording", "text", "The same in other words.", severity=1, fractions=False
    )


@dataclass(frozen=True)
class _ByChat:
    client: Any
    model: str

    def __call__(self, text: str) -> Any:
        asked = {"role": "user", "content": text}
        if hasattr(self.client, "chat"):
            messages = [{"role": "system", "content": _INSTRUCTION}, asked]
            reply = self.client.chat.completions.create(model=self.model, messages=messages)
            return reply.choices[0].message.content
        reply = self.client.messages.create(
            model=self.model, system=_INSTRUCTION, messages=[asked], max_tokens=len(text) + 256
        )
        return "".join(block.text for block in reply.content if block.type == "text")


@dataclass(frozen=True)
class _Stored:
    rewrite: Callable[[str], Any]
    folder: Path
    maker: str

    def __call__(self, text: str, severity: float, rng: Any) -> str:
        file = self.folder / f"{digest((self.maker, text)).hex()}.txt"
        if not file.exists():
            if not isinstance(new := self.rewrite(text), str) or not new.strip():
                raise SetaError(f"The rewording must be text, not {new!r:.60}.")
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
                draft.write(new.strip().encode())
            Path(draft.name).replace(file)
        return file.read_bytes().decode()

"""Cells that hold chats, as fine-tuning files and logs of chat APIs have."""

import json
from contextlib import suppress
from typing import Any

from seta.data.sample_set import Note
from seta.errors import SetaError
from seta.kinds import turns_of


def as_chat(cell: Any) -> Any:
    """The messages in a cell, which a spreadsheet holds as JSON text; or None."""
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    return cell if turns_of(cell) else None


def cut_chat(chat: Any, label: Any, where: str, note: Note) -> tuple[Any, Any]:
    """The chat up to the user's last turn, and its label. What follows gives the answer away."""
    turns = turns_of(chat)
    asked = [place for place, turn in enumerate(turns) if turn.is_users and turn.texts]
    if not asked:
        raise SetaError(f"{where} lacks a message from the user, with a 'role' and a 'content'.")
    if replies := turns[asked[-1] + 1 :]:
        note("Chats were cut after the user's last turn. Without a label, the reply is the label.")
        label = replies[-1].text if label is None and replies[-1].is_answer else label
    return chat[: asked[-1] + 1], label


def without_nulls(part: Any) -> Any:
    """Arrow gives each message the keys of all the others, which chat APIs refuse."""
    if isinstance(part, dict):
        kept = ("content",) if part.get("role") else ()
        return {k: without_nulls(v) for k, v in part.items() if v is not None or k in kept}
    return list(map(without_nulls, part)) if isinstance(part, list) else part

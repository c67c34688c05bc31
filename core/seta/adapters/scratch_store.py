"""A LangGraph store for one run of a graph: it reads the user's, and keeps its writes to itself."""

from collections.abc import Iterable
from typing import Any

from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore


class ScratchStore(BaseStore):
    supports_ttl = True  # Nothing lives long enough to expire.

    def __init__(self, users: BaseStore) -> None:
        self._users = users
        self._own = InMemoryStore(index=getattr(users, "index_config", None))
        self._written: set[tuple[tuple[str, ...], str]] = set()

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        results = []
        for op in ops:
            own, users = self._split(op)
            results.append(self._merged(op, self._own.batch(own), self._users.batch(users)))
        return results

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        results = []
        for op in ops:
            own, users = self._split(op)
            found = await self._own.abatch(own), await self._users.abatch(users)
            results.append(self._merged(op, *found))
        return results

    def _split(self, op: Any) -> tuple[list[Any], list[Any]]:
        """What to ask of each store."""
        if isinstance(op, PutOp):
            self._written.add((op.namespace, op.key))
            return [op], []
        if isinstance(op, GetOp | SearchOp):
            op = op._replace(refresh_ttl=False)
        if isinstance(op, GetOp):
            return ([op], []) if (op.namespace, op.key) in self._written else ([], [op])
        wide = op._replace(offset=0, limit=op.offset + op.limit + len(self._written))
        return [wide] * bool(self._written), [wide]

    def _merged(self, op: Any, own: list[Any], users: list[Any]) -> Any:
        if isinstance(op, PutOp | GetOp):
            return (own or users)[0]
        ours, theirs = own[0] if own else [], users[0]
        if isinstance(op, SearchOp):
            found = [one for one in theirs if (one.namespace, one.key) not in self._written] + ours
            found.sort(key=lambda one: (one.score is None, -(one.score or 0)))
        else:
            found = sorted({*theirs, *ours})
        return found[op.offset : op.offset + op.limit]

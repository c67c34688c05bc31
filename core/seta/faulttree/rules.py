"""The small language of local rules, such as `own_error + all + in * wrong_pick`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from seta.errors import SetaError, suggest
from seta.faulttree.expression import (
    FAILURE_CLASSES,
    NEVER,
    Term,
    all_of,
    any_of,
    at_least,
    class_code,
)

KEYWORDS = ("in", "all", "quorum", "atleast", "never", "out")
_DEVIATION = re.compile(rf"({'|'.join(FAILURE_CLASSES)})-([^+*·(),]+)\.out\b")
_TOKEN = re.compile(rf"{_DEVIATION.pattern}|[\w.-]+|\S")


@dataclass(frozen=True)
class Scope:
    """What a component's rules can name."""

    events: Mapping[str, str]
    """The full name of each of its own events."""
    inputs: Mapping[str, Mapping[str, Term]]
    """For each input, what makes it deviate in each class. Empty until a loop has come round."""
    needs: int | None = None
    """How many good inputs a vote needs; a majority if None."""


def parse_rule(text: str, failure_class: str, scope: Scope) -> Term:
    parser = _Parser([match[0] for match in _TOKEN.finditer(text)][::-1], failure_class, scope)
    term = parser.sum()
    if parser.tokens:
        raise SetaError(f"'{parser.tokens[-1]}' is out of place. Write OR as + and AND as *.")
    return term


@dataclass
class _Parser:
    tokens: list[str]
    failure_class: str
    scope: Scope

    def sum(self) -> Term:
        terms = [self._product()]
        while self._skip("+"):
            terms.append(self._product())
        return any_of(terms)

    def _product(self) -> Term:
        terms = [self._operand()]
        while self._skip("*", "·"):
            terms.append(self._operand())
        return all_of(terms)

    def _operand(self) -> Term:
        token = self._take()
        if token == "(":
            term = self.sum()
            self._expect(")")
            return term
        if token == "never":
            return NEVER
        if token == "atleast":
            return self._at_least()
        if token in ("in", "all", "quorum"):
            return self._over_inputs(token)
        if deviation := _DEVIATION.fullmatch(token):
            code, name = deviation.groups()
            if name not in self.scope.inputs:
                raise SetaError(f"It does not read '{name}'. {suggest(name, self.scope.inputs)}")
            return self.scope.inputs[name].get(code, NEVER)
        if token not in self.scope.events:
            known = [*self.scope.events, "in", "all"]
            raise SetaError(f"It has no event '{token}'. {suggest(token, known)}")
        return self.scope.events[token]

    def _over_inputs(self, word: str) -> Term:
        code = self.failure_class
        if self._skip("("):
            code = class_code(self._take())
            self._expect(")")
        terms: Sequence[Term] = [each[code] for each in self.scope.inputs.values() if each]
        good = self.scope.needs or len(terms) // 2 + 1
        deviating = {"in": 1, "all": len(terms), "quorum": len(terms) - good + 1}[word]
        return at_least(max(1, deviating), terms)

    def _at_least(self) -> Term:
        self._expect("(")
        needs, terms = self._take(), []
        while self._skip(","):
            terms.append(self.sum())
        if not needs.isdecimal() or not 1 <= int(needs) <= len(terms):
            raise SetaError("Write atleast(k, a, b, ...), with k from 1 to the number of terms.")
        self._expect(")")
        return at_least(int(needs), terms)

    def _take(self) -> str:
        if not self.tokens:
            raise SetaError("It ends too soon. Finish it, or write never for no cause at all.")
        return self.tokens.pop()

    def _skip(self, *symbols: str) -> bool:
        return bool(self.tokens and self.tokens[-1] in symbols and self.tokens.pop())

    def _expect(self, symbol: str) -> None:
        if not self._skip(symbol):
            raise SetaError(f"A '{symbol}' is missing.")

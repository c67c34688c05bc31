"""The intervention that hardens calls of plain code: it gives them their results from a shadow."""

from collections.abc import Mapping

from seta.tracing.context import Context
from seta.tracing.plain.world import World, part
from seta.tracing.trace import NOT_ENDED, Call, Invocation, Job, Proceed, Result


class Hardening:
    """Runs `world` again, with `answers` in place of some of its calls.

    Once one call is hardened, the next may have arguments that the world never had. It then takes
    the answer of the call in its place, as a guess that replay checks afterwards. Waiting for the
    next shadow instead would cost a run of the main function for each turn of a loop.
    """

    def __init__(self, context: Context, world: World, answers: Mapping[Invocation, Call]) -> None:
        self.has_guessed = False
        self._context, self._answers = context, answers
        self._known = {part(call).identity: part(call) for call in world.calls}
        self._in_place = {(call.component, call.place): call for call in answers}

    def __call__(self, call: Invocation, proceed: Proceed) -> Job[Result]:
        known = self._known.get(call.identity)
        before = known or self._in_place.get((call.component, call.place))
        if before is None or before not in self._answers:
            return (yield from proceed(call))
        call.stands_for = answer = self._answers[before]
        # One that the code gave up waiting for would be too late again.
        call.is_late = before.is_late or before.result is NOT_ENDED
        if known is None and not call.is_late:
            self.has_guessed = True
            call.guessed_against = yield from proceed(call)
        elif not call.is_late and (before.encloses or not call.is_skippable):
            yield from proceed(call)
        return self._context.result_in_frame(answer, call.component, moved=True)

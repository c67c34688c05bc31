"""Each role's local rules and basic events.

The probabilities are placeholders. Apart from `model` and `vote`, the roles and figures follow
HIP-HOPS-LLM (github.com/koo-ec/HIP_HOPS_LLM, MIT licence).
"""

from collections.abc import Mapping
from dataclasses import dataclass

from seta.errors import SetaError, suggest
from seta.faulttree.events import BasicEvent


@dataclass(frozen=True)
class Role:
    rules: Mapping[str, str]
    events: tuple[BasicEvent, ...] = ()


def _event(name: str, probability: float, reason: str, mitigation: str) -> BasicEvent:
    return BasicEvent(name, probability, reason=reason, mitigation=mitigation)


_PASSES_ALL = dict.fromkeys(("O", "C", "VC", "VS", "E", "L"), "in")
_FAULT = "Catch the error and fall back to a safe value."
_SCHEMA = "Check the output against a schema, and retry."

ROLES = {
    "source": Role(
        {"O": "input_absent", "VS": "ill_posed_input"},
        (
            _event("input_absent", 0.01, "No input arrives.", "Refuse an empty request at entry."),
            _event("ill_posed_input", 0.01, "The input has no one right answer.", "Ask again."),
        ),
    ),
    "agent": Role(
        _PASSES_ALL
        | {
            "O": "empty + context_overflow + in",
            "VC": "bad_format + truncated + in",
            "VS": "hallucination + sampling + in",
            "L": "slow + in",
        },
        (
            _event("empty", 0.01, "The model answers nothing.", "Retry on an empty answer."),
            _event("context_overflow", 0.03, "The prompt does not fit.", "Trim the history."),
            _event("bad_format", 0.08, "The answer does not parse.", _SCHEMA),
            _event("truncated", 0.05, "The answer is cut short.", "Check why generation stopped."),
            _event("hallucination", 0.15, "The answer is made up.", "Check it against a source."),
            _event("sampling", 0.12, "An unlucky draw is wrong.", "Vote over several draws."),
            _event("slow", 0.05, "Generation overruns its budget.", "Cap tokens; set a time-out."),
        ),
    ),
    "tool": Role(
        _PASSES_ALL
        | {
            "O": "call_not_parsed + in",
            "VC": "execution_error + in",
            "VS": "wrong_computation + in",
            "C": "unsandboxed_code + in",
            "L": "never",
        },
        (
            _event("call_not_parsed", 0.10, "The call is not understood.", "Use typed tool calls."),
            _event("execution_error", 0.08, "The tool returns an error.", "Check its arguments."),
            _event("wrong_computation", 0.10, "It computes the wrong thing.", "Cross-check it."),
            _event("unsandboxed_code", 0.02, "Model-written code has effects.", "Use a sandbox."),
        ),
    ),
    "router": Role(
        _PASSES_ALL | {"O": "no_branch + in", "VC": "wrong_branch + in", "E": "stops_early + in"},
        (
            _event("no_branch", 0.06, "No branch matches.", "Add a default branch."),
            _event("wrong_branch", 0.05, "The wrong branch is taken.", "Route on a typed field."),
            _event("stops_early", 0.07, "It ends before the work is done.", "Check for a result."),
        ),
    ),
    "aggregator": Role(
        _PASSES_ALL
        | {
            "O": "empty + all",
            "VC": "bad_format + all",
            "VS": "own_wrong_answer + all + in * wrong_pick",
        },
        (
            _event("empty", 0.01, "It gives no verdict.", "Fall back to one candidate."),
            _event("bad_format", 0.05, "The verdict does not parse.", _SCHEMA),
            _event("own_wrong_answer", 0.10, "It makes up an answer.", "Allow only candidates."),
            _event("wrong_pick", 0.10, "It prefers a wrong candidate.", "Verify the candidates."),
        ),
    ),
    "transform": Role(
        _PASSES_ALL | {"O": "fault + in", "VC": "corrupts_payload + in"},
        (
            _event("fault", 0.03, "The code raises.", _FAULT),
            _event("corrupts_payload", 0.03, "It damages what it carries.", _SCHEMA),
        ),
    ),
    "feedback": Role(
        _PASSES_ALL | {"O": "budget_spent + in", "L": "iterating_too_long + in"},
        (
            _event("budget_spent", 0.10, "The loop ends unanswered.", "Return the best so far."),
            _event("iterating_too_long", 0.10, "The loop overruns.", "Stop when progress does."),
        ),
    ),
    "model": Role(
        _PASSES_ALL
        | {
            "O": "no_output + in",
            "C": "spurious_output + in",
            "VC": "malformed_output + in",
            "VS": "wrong_output + in",
            "L": "slow + in",
        },
        (
            _event("no_output", 0.01, "It raises or returns nothing.", _FAULT),
            _event("spurious_output", 0.01, "It acts where it should not.", "Raise its threshold."),
            _event("malformed_output", 0.01, "Its output is malformed.", _SCHEMA),
            _event("wrong_output", 0.10, "It is plausibly wrong.", "Train on the failing inputs."),
            _event("slow", 0.05, "It overruns its deadline.", "Use a lighter model."),
        ),
    ),
    "vote": Role(
        _PASSES_ALL | {"O": "fault + quorum", "VC": "quorum", "VS": "quorum", "L": "quorum"},
        (_event("fault", 0.01, "The voter raises.", _FAULT),),
    ),
    "sink": Role(_PASSES_ALL),
}

LOSS = _event("loss", 0.01, "A message is lost on the way.", "Acknowledge and resend.")
CONTENTION = _event(
    "contention", 0.05, "Parallel writes collide.", "Give each branch its own slot."
)
# By what is shared: the class that the event causes in every member, and the event.
COMMON_CAUSES = {
    "model": ("VS", _event("common", 0.08, "One model errs alike everywhere.", "Vary the models.")),
    "runtime": ("O", _event("common", 0.01, "A shared runtime goes down.", "Run them apart.")),
}

_SYNONYMS = {"llm": "agent", "llm agent": "agent", "k of n": "vote", "k of n vote": "vote"}


def role_name(name: str) -> str:
    """A role's proper name, given any usual spelling."""
    spelled = " ".join(name.lower().replace("_", " ").replace("-", " ").split())
    spelled = _SYNONYMS.get(spelled, spelled)
    if spelled not in ROLES:
        raise SetaError(f"There is no role '{name}'. {suggest(spelled, ROLES)}")
    return spelled

"""The one place where findings become a status."""

from itertools import dropwhile
from typing import NamedTuple

from gym.results import Finding, Status, VerdictCause
from gym.suite.schema import Scenario
from gym.transcript import Transcript

UNCHECKED = "The agent answered. There was nothing to check."
_AT_THE_LIMIT = " (The caller was stopped at its limit, max_turns: {}.)"


class Decision(NamedTuple):
    status: Status
    cause: VerdictCause
    reason: str


def decide(scenario: Scenario, transcript: Transcript, findings: list[Finding]) -> Decision:
    """The first rule that applies gives the conversation's status."""
    ended = transcript.ended
    blocking = [finding for finding in findings if finding.blocks]
    if ended.traits.fault == "agent":
        return Decision("failed", "crashed", ended.detail)
    if not ended.cut_short and (not transcript.agent_spoke or _only_greeted(scenario, transcript)):
        return Decision("failed", "silent", "The agent gave only empty replies.")
    if unmet := next((finding for finding in blocking if finding.outcome == "unmet"), None):
        limit = _AT_THE_LIMIT.format(scenario.max_turns) if ended.kind == "max_turns" else ""
        return Decision("failed", "unmet", f"{unmet.title} — {unmet.reason}{limit}")
    if ended.outside_fault or (ended.cut_short and not (blocking and _was_tested(scenario, transcript))):
        return Decision("inconclusive", "cut_short", ended.detail)
    if unknown := next((finding for finding in blocking if finding.outcome != "met"), None):
        return Decision("inconclusive", "undecided", f"{unknown.title} — {unknown.reason}")
    return Decision("passed", "met", "Every criterion and check was met." if blocking else UNCHECKED)


def _only_greeted(scenario: Scenario, transcript: Transcript) -> bool:
    """Whether the agent never answered the caller. A greeting is no answer, and may be the platform's own."""
    asked = any(turn.role == "caller" and not turn.action for turn in transcript.turns)
    # The gym's callers wait for an answer before they leave. A real one, in an imported call, may not.
    waited = not scenario.incomplete() and transcript.ended.traits.gym_leaves
    return waited and asked and not _answered(transcript)


def _answered(transcript: Transcript) -> bool:
    since_asked = dropwhile(lambda turn: turn.role != "caller" or turn.action == "wait", transcript.turns)
    return any(turn.role == "agent" and turn.text.strip() for turn in since_asked)


def _was_tested(scenario: Scenario, transcript: Transcript) -> bool:
    """Whether the script's last line had its answer. After that, a time limit may end a good conversation."""
    lines = [source for source, step in scenario.scripts()[0] if set(step.uses) - {"wait", "hang_up"}]
    return _answered(transcript) and (not lines or bool(transcript.answer_to(lines[-1])))

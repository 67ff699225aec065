"""Taking turns by voice: how long to listen on, and what the gym's own silence may have caused. No I/O and no clock.

A phone agent takes a long silence for a caller who has left, so listening on has a price that it lacks in text.
The gym pays it only where the answer may be unfinished and a finding depends on the rest.
"""

from collections.abc import Sequence

from gym.checks.base import Check
from gym.checks.scope import Result, Scope
from gym.checks.voice.metrics import MaxDeadAir
from gym.checks.voice.turn_cues import UNSPOKEN_TEXT, asks_something, is_at_work, is_brief, is_farewell, is_nudge
from gym.common.holding import asks_to_hold
from gym.conversation.answer import HOLD_SECONDS, Answer
from gym.conversation.listening import WITHOUT_MARKER, could_change, so_far
from gym.suite.schema import Scenario, Step
from gym.transcript import Ending, Transcript

AFTER_FILLER = 5
"""The quiet after which a filler is taken to have been the whole answer, as a multiple of `settle`."""
LAG = 2
"""Seconds past `settle` from which an agent may take the gym's silence for a caller who has gone."""


class SpokenTurns:
    def __init__(self, scenario: Scenario, transcript: Transcript, settle: float) -> None:
        self._scenario = scenario
        self._transcript = transcript
        self._settle = settle
        self._steps = dict(scenario.steps())
        self._dead_air = max((check.value for check in scenario.checks if isinstance(check, MaxDeadAir)), default=None)
        self.leaving = False
        """Whether the caller has nothing more to say."""

    def next_step(self) -> Step | None:
        """The first step of the script that has not been taken."""
        said = {turn.source for turn in self._transcript.turns}
        return next((step for source, step in self._scenario.scripts()[0] if source not in said), None)

    def needs_words(self) -> bool:
        """Whether the caller must know what was said. It need not while its next line is fixed."""
        if following := self.next_step():
            return bool(following.improvise)
        return self._scenario.intent is not None or bool(self._scenario.conditions)

    def listen_until(self, answer: Answer) -> float:
        """When to go on if nothing more comes. Only a caller who is leaving spends time on words that are not known."""
        until = _more_until(answer)
        if answer.line is None or answer.last_event is None or (answer.unread and not self.leaving):
            return until
        return max(until, answer.last_event + self._quiet_after(answer, self.leaving))

    def left_too_soon(self, answer: Answer) -> bool:
        """Once all words are known: whether the caller went on while more of this answer may have been coming."""
        if answer.left_at is None or answer.last_event is None or not answer.taken_as_over or answer.interrupted:
            return False
        if _more_until(answer) > answer.left_at:
            return True
        if not answer.left_unread or asks_something(answer.text):
            return False
        quiet: float = HOLD_SECONDS if asks_to_hold(answer.text) else 0
        if is_brief(answer.text) or is_at_work(answer.text):
            quiet = max(quiet, self._quiet_after(answer, leaving=False))
        return answer.last_event + quiet > answer.left_at

    def ending(self, answers: Sequence[Answer]) -> Ending:
        """The call's ending, unless the agent hung up on a silence that was the gym's."""
        ended = self._transcript.ended
        if ended.kind != "agent_hung_up" or (silence := self._silence_before_hang_up(answers)) < self._settle + LAG:
            return ended
        wishes = [check.value for _, check in self._scenario.all_checks() if check.needs == "ending"]
        if self.leaving or not self._had_more_to_say():
            # The caller would have left by then, had it not listened on.
            return ended if all(wishes) else Ending(kind="caller_hung_up")
        if any(result.outcome == "unmet" for result in self._demands(answers[-1], blocking=True)):
            return ended  # The gym waited for an answer that never came.
        detail = (
            f"The agent hung up after {silence:.0f} s in which the gym said nothing, so it may have given up on the "
            "caller. Lower --concurrency, use faster models, or give each step an `expect` that shows a whole answer."
        )
        return Ending(kind="gym_error", detail=detail)

    def _quiet_after(self, answer: Answer, leaving: bool) -> float:
        """Seconds of quiet that show this answer to be over, where a finding depends on that."""
        words = "" if answer.unread else answer.text
        was_nudged = answer.pause > self._settle and is_nudge(answer.last_words)
        if answer.line is None or answer.line.action == "wait" or was_nudged:
            return 0
        after_filler = max(AFTER_FILLER * self._settle, 2 * (self._dead_air or 0))
        demands = self._demands(answer)
        if any(result.outcome == "unmet" for result in demands):
            # An agent that has asked for time gets more of it before it is failed.
            return 2 * after_filler if asks_to_hold(words) else after_filler
        step_checks = self._checks_of(answer)
        of_step = could_change(step_checks, Scope.of(self._transcript, answer.line.source))
        of_call = bool(self._scenario.criteria) or could_change(self._open_checks(), Scope.of(self._transcript, None))
        at_the_end = WITHOUT_MARKER * self._settle if leaving and (of_step or of_call) else 0
        if asks_something(words):
            return at_the_end  # A question too can be a filler.
        timed = self._dead_air is not None
        if asks_to_hold(words) or is_at_work(words):
            return after_filler if of_step or of_call or timed else 0
        is_answered = bool(demands) and not any(result.missing for result in demands)
        if is_brief(words) and not is_answered:
            # A persona decides for itself whether to wait.
            scripted = answer.line.source is not None
            if (scripted and (of_step or timed)) or (leaving and (of_call or timed)):
                return after_filler
        return at_the_end

    def _checks_of(self, answer: Answer) -> list[Check]:
        step = self._steps.get(answer.line.source or "") if answer.line else None
        return [check for check in step.expect if check.needs != "ending"] if step else []

    def _open_checks(self) -> list[Check]:
        return [check for check in self._scenario.checks if check.needs != "ending"]

    def _demands(self, answer: Answer, blocking: bool = False) -> list[Result]:
        """What the step's demanding checks find so far."""
        scope = Scope.of(self._transcript, answer.line.source) if answer.line else None
        checks = [check for check in self._checks_of(answer) if not blocking or check.severity != "advisory"]
        return [so_far(check, scope) for check in checks if scope and check.stance == "demands"]

    def _had_more_to_say(self) -> bool:
        return self.needs_words() or self.next_step() is not None

    def _silence_before_hang_up(self, answers: Sequence[Answer]) -> float:
        """The longest that the agent was left waiting for the caller, just before it hung up."""
        *earlier, last = answers
        if last.line and last.line.action == "wait":
            return 0
        waits = [self._longest_wait(last)]
        # An agent that had already given up does so over the caller's late line.
        if earlier and (last.overlapped or not last.begun):
            waits.append(self._longest_wait(earlier[-1]))
        return max(waits)

    def _longest_wait(self, answer: Answer) -> float:
        if answer.line and (answer.line.action == "wait" or not answer.begun):
            return 0
        if answer.more or asks_to_hold(answer.text):
            return 0
        since = answer.asked if answer.last_event is None else answer.last_event
        at_the_end = 0 if is_farewell(answer.text) else (answer.left_at or self._transcript.duration) - since
        return max(answer.pause, at_the_end)


def _more_until(answer: Answer) -> float:
    """How long a sign of more keeps the answer open. Music after a question does not, as it is the caller's turn."""
    if answer.more is None or (answer.more.sign != UNSPOKEN_TEXT and asks_something(answer.text)):
        return 0
    return answer.more.until

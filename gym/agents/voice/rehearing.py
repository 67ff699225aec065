"""Listening again, once a call is over, to the turns that left a text check in doubt."""

from collections.abc import Callable, Iterable

from gym.audio.pcm import Samples
from gym.audio.speech import Speech
from gym.checks.base import Check
from gym.checks.scope import Scope
from gym.checks.voice.recognised import worth_hearing_again
from gym.checks.words import Matches, NotMatches, TextSearch
from gym.transcript import Rehearing, Transcript, Turn


async def hear_again(
    transcript: Transcript,
    checks: Iterable[tuple[str | None, Check]],
    speech: Speech,
    language: str | None,
    sound_of: Callable[[Turn], Samples],
) -> None:
    """Add rehearings to the transcript's turns. Each check comes with the step that it sees. Raises GymError."""

    async def listen(turn: Turn, hint: str | None) -> None:
        earlier = turn.rehearings or []
        if all(rehearing.hint != hint for rehearing in earlier) and (sound := sound_of(turn)).size:
            heard = await speech.recognise(sound, language, closely=hint is None, hint=hint)
            turn.rehearings = [*earlier, Rehearing(text=heard.text, hint=hint)]

    for source, check in checks:
        scope = Scope.of(transcript, source)
        if scope is None or not isinstance(check, TextSearch | Matches | NotMatches):
            continue
        wanted = check.value if isinstance(check, TextSearch) else None
        matched = "met" if check.stance == "demands" else "unmet"
        # A hint is cheap, so it comes first.
        for hint in dict.fromkeys([wanted, None]):
            outcome = check.test(scope).outcome
            if outcome == matched or (hint is None and outcome == "met"):
                break
            for turn in worth_hearing_again(check.stance, wanted, scope):
                await listen(turn, hint)

"""The agent's side of a voice call: its sound plays out, is cut into utterances, and becomes words."""

import asyncio
from collections.abc import Callable

from gym.agents.base import MAX_REPLY_BYTES
from gym.agents.events import AgentEvent, Fault, Heard, Said, Speaking, Spoke
from gym.audio.activity import Detector, sharpen
from gym.audio.playout import BadAudio, Playout
from gym.audio.speech import Speech
from gym.checks.voice.timeline import Span
from gym.common.errors import GymError

_MARGIN = 0.1


class Hearing:
    def __init__(
        self, speech: Speech, language: str | None, now: Callable[[], float], emit: Callable[[AgentEvent], None]
    ) -> None:
        self.playout = Playout(speech.rate)
        self.utterances: list[Span] = []
        self.speaking_since: float | None = None
        self.recognised = False
        self.unread = 0
        """Utterances whose words are not known yet."""
        self.longest_wait = 0.0
        self.failure = Fault("gym_error", "The agent's last words could not be transcribed.")
        """Why any are left unread."""
        self._speech, self._language, self._now, self._emit = speech, language, now, emit
        self._detector = Detector(speech.rate, self._began, self._ended)
        self._queue: asyncio.Queue[tuple[int, str | None] | None] = asyncio.Queue()
        self._told = ""
        self._answer_is_told = self._stopped = False

    def play(self, pcm: bytes, rate: int) -> None:
        try:
            if not self._stopped:
                self.playout.play(pcm, rate, self._now())
        except BadAudio as error:
            raise Fault("unreadable", f"The agent {error}.") from None

    def clear(self) -> None:
        self.playout.clear(self._now())
        self._detector.end_at_next_breath()

    def after(self, played: Callable[[], None]) -> None:
        try:
            self.playout.after(played)
        except BadAudio as error:
            raise Fault("unreadable", f"The agent {error}.") from None

    def listen(self, until: float) -> None:
        self._detector.feed(self.playout.newly_heard(until))

    def told(self, said: Said) -> None:
        """The protocol's own text. It counts only once there is sound to go with it."""
        self._told += said.text if said.delta else f" {said.text}"
        if len(self._told) > MAX_REPLY_BYTES:
            raise Fault("unreadable", f"The agent sent over {MAX_REPLY_BYTES:,} characters that it never spoke.")

    def caller_began(self) -> None:
        if self.speaking_since is None:
            self._told, self._answer_is_told = "", False

    def caller_finished(self) -> None:
        """An agent that talked through the line may run straight on into its answer."""
        self._detector.end_at_next_breath()

    def stop(self) -> None:
        now, self._stopped = self._now(), True
        self.playout.stop(now)
        self.listen(now + 2 * _MARGIN)
        self._detector.close()
        self._queue.put_nowait(None)

    async def transcribe(self) -> None:
        """Emit each utterance's words, in order, until `stop`. Raises Fault."""
        while item := await self._queue.get():
            number, words = item
            if words is None:
                span, self.recognised = self.utterances[number], True
                try:
                    sound = self.playout.between(span.start - _MARGIN, span.end + _MARGIN)
                    words = await self._speech.transcribe(sound, self._language)
                except GymError as error:
                    self.failure = Fault("gym_error", str(error))
                    raise self.failure from None
            self.unread -= 1
            self.longest_wait = max(self.longest_wait, self._now() - self.utterances[number].end)
            self._emit(Heard(number, words))

    def _began(self, start: float) -> None:
        self.speaking_since = start
        self._emit(Speaking(len(self.utterances), start))

    def _ended(self, rough: Span) -> None:
        number, not_before = len(self.utterances), self.utterances[-1].end if self.utterances else 0
        span = sharpen(rough, self.playout.between, self.playout.rate, not_before)
        self.utterances.append(span)
        self.speaking_since = None
        # Text runs ahead of its sound, so an answer's first utterance may take the words of those that follow.
        words, self._told = self._told.strip(), ""
        # Of an utterance that was cut off, only the sound tells how much was said.
        cut = any(clear.time >= span.start for clear in self.playout.clears[-1:])
        self._answer_is_told = not cut if words else self._answer_is_told
        self.unread += 1
        self._queue.put_nowait((number, words if self._answer_is_told else None))
        self._emit(Spoke(number, span.start, span.end))

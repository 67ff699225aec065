"""The agent's side of a voice call: its sound plays out, is cut into utterances, and becomes words."""

import asyncio
from collections.abc import Callable

from gym.agents.base import MAX_REPLY_BYTES
from gym.agents.events import AgentEvent, Fault, Heard, Said, Speaking, Spoke
from gym.audio.activity import Detector, sharpen
from gym.audio.playout import BadAudio, Playout
from gym.audio.speech import Speech
from gym.checks.voice.timeline import Interval
from gym.common.errors import GymError

_MARGIN = 0.1
"""Seconds on either side of an utterance that the recogniser hears too."""


class Hearing:
    """The earpiece that a line plays the agent's sound into. It emits Speaking, Spoke and Heard for each utterance."""

    def __init__(
        self, speech: Speech, language: str | None, now: Callable[[], float], emit: Callable[[AgentEvent], None]
    ) -> None:
        self.playout = Playout(speech.rate)
        self.utterances: list[Interval] = []
        self.speaking_since: float | None = None
        self.recognised = False
        """Whether any words came from speech recognition."""
        self.unread = 0
        """Utterances whose words are not known yet."""
        self.longest_wait = 0.0
        """The most seconds between the end of an utterance and its words."""
        self.failure = Fault("gym_error", "The agent's last words could not be transcribed.")
        """Why any are left unread."""
        self._speech = speech
        self._language = language
        self._now = now
        self._emit = emit
        self._detector = Detector(speech.rate, self._began, self._ended)
        self._queue: asyncio.Queue[tuple[int, str | None] | None] = asyncio.Queue()
        """Each utterance's number, with its words if the protocol gave them. None ends the queue."""
        self._protocol_text = ""
        self._trusts_protocol_text = False
        """Whether the words of the answer in progress are the protocol's, so that they need no recognition."""
        self._stopped = False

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

    def take_text(self, said: Said) -> None:
        """Keep the protocol's own text. It counts only once there is sound to go with it."""
        self._protocol_text += said.text if said.delta else f" {said.text}"
        if len(self._protocol_text) > MAX_REPLY_BYTES:
            raise Fault("unreadable", f"The agent sent over {MAX_REPLY_BYTES:,} characters that it never spoke.")

    def caller_began(self) -> None:
        if self.speaking_since is None:
            self._protocol_text = ""
            self._trusts_protocol_text = False

    def caller_finished(self) -> None:
        """End the utterance soon: an agent that talked through the line may run straight on into its answer."""
        self._detector.end_at_next_breath()

    def stop(self) -> None:
        self._stopped = True
        now = self._now()
        self.playout.stop(now)
        self.listen(now + 2 * _MARGIN)
        self._detector.close()
        self._queue.put_nowait(None)

    async def transcribe(self) -> None:
        """Emit each utterance's words, in order, until `stop`. Raises Fault."""
        while item := await self._queue.get():
            number, words = item
            utterance = self.utterances[number]
            if words is None:
                words = await self._recognise(utterance)
            self.unread -= 1
            self.longest_wait = max(self.longest_wait, self._now() - utterance.end)
            self._emit(Heard(number, words))

    async def _recognise(self, utterance: Interval) -> str:
        self.recognised = True
        sound = self.playout.between(utterance.start - _MARGIN, utterance.end + _MARGIN)
        try:
            return await self._speech.transcribe(sound, self._language)
        except GymError as error:
            self.failure = Fault("gym_error", str(error))
            raise self.failure from None

    def _began(self, start: float) -> None:
        self.speaking_since = start
        self._emit(Speaking(len(self.utterances), start))

    def _ended(self, rough: Interval) -> None:
        number = len(self.utterances)
        not_before = self.utterances[-1].end if self.utterances else 0
        span = sharpen(rough, self.playout.between, self.playout.rate, not_before)
        self.utterances.append(span)
        self.speaking_since = None
        self.unread += 1
        self._queue.put_nowait((number, self._protocol_words(span)))
        self._emit(Spoke(number, span.start, span.end))

    def _protocol_words(self, utterance: Interval) -> str | None:
        """Use up the text that the protocol has sent. Returns None if the utterance's words must be recognised."""
        # Text runs ahead of its sound, so an answer's first utterance may take the words of those that follow.
        words = self._protocol_text.strip()
        self._protocol_text = ""
        if words:
            # Of an utterance that was cut off, only the sound tells how much was said.
            clears = self.playout.clears
            cut_off = bool(clears) and clears[-1].time >= utterance.start
            self._trusts_protocol_text = not cut_off
        return words if self._trusts_protocol_text else None

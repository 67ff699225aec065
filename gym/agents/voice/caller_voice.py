"""How the caller sounds at each point of a voice call, as its scenario and its script's steps have it."""

from gym.agents.base import Call
from gym.agents.events import Fault
from gym.audio.clips import Clip
from gym.audio.speech import Speech, language_of
from gym.common.errors import GymError
from gym.suite.schema import Step
from gym.suite.voice import Voice


class CallerVoice:
    def __init__(self, speech: Speech, call: Call) -> None:
        self._speech = speech
        self._call = call
        self._language = language_of(call.scenario)

    def current(self) -> Voice:
        """The scenario's voice, with what the step of the caller's latest line changes in it."""
        source = next((turn.source for turn in reversed(self._call.turns) if turn.role == "caller"), None)
        step = self._step_at(source)
        return self._call.scenario.voice.but(step.voice if step else None)

    async def clip_of_line(self, text: str) -> Clip:
        """The sound of the line being said. If its step plays a recording, the turn gets the recording's words."""
        turn = self._call.turns[-1]
        step = self._step_at(turn.source)
        if not (step and step.audio):
            return await self.synthesise(text)
        turn.text = step.say or self._speech.recording_words[step.audio] or text
        return self._speech.recordings[step.audio]

    async def synthesise(self, text: str) -> Clip:
        """Speak `text` in the current voice. Raises Fault."""
        try:
            return await self._speech.clip(text, self.current(), self._language)
        except GymError as error:
            raise Fault("gym_error", str(error)) from None

    def _step_at(self, source: str | None) -> Step | None:
        steps: dict[str | None, Step] = dict(self._call.scenario.steps())
        return steps.get(source)

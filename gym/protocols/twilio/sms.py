"""Twilio's messaging webhook: one signed form per text, answered with TwiML."""

import math
from xml.etree import ElementTree

from gym.agents.base import Call
from gym.agents.events import Fault, Said, TurnEnded
from gym.agents.transport.sending import text_variables
from gym.protocols.twilio.call import TwilioSettings, TwilioWebhook, new_sid, read_twiml, words_in, wrong_twiml

_SEGMENT_CHARACTERS = 160


class TwilioSms(TwilioWebhook):
    def __init__(self, settings: TwilioSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._unanswered = False

    async def say(self, text: str) -> None:
        self.spawn(self._exchange(text))

    def why_silent(self) -> Fault | None:
        if not self._unanswered or self.call.agent_has_spoken:
            return None
        return Fault(
            "unreadable",
            "The agent's TwiML holds no <Message>. A reply sent through Twilio's REST API cannot be seen here.",
        )

    async def _exchange(self, text: str) -> None:
        sid = new_sid("SM")
        form = text_variables(self.call) | dict.fromkeys(("MessageSid", "SmsSid", "SmsMessageSid"), sid)
        form |= {"From": self.from_number, "To": self.to_number, "Body": text, "SmsStatus": "received"}
        form |= {"NumMedia": "0", "NumSegments": str(math.ceil(len(text) / _SEGMENT_CHARACTERS))}
        content_type, answer = await self.webhook(self.settings.url, form)
        # Twilio sends a plain-text answer as it is.
        if content_type == "text/plain" and answer and not answer.startswith("<"):
            messages = [answer]
        else:
            messages = self._messages(read_twiml(answer))
        self._unanswered = not messages
        for message in messages:
            self.emit(Said(message))
        self.emit(TurnEnded())

    def _messages(self, twiml: ElementTree.Element) -> list[str]:
        if len(twiml) and twiml.find("Message") is None:
            raise wrong_twiml(twiml, "<Message>")
        # A message to another number, such as an alert to staff, is not said to the caller.
        to_caller = [verb for verb in twiml.findall("Message") if verb.get("to", self.from_number) == self.from_number]
        return [" ".join([verb.text or "", *map(words_in, verb.findall("Body"))]) for verb in to_caller]

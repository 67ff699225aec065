"""Who is called, from which account, and where Twilio finds the gym. None of it can come from a suite."""

import base64
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from yarl import URL

from gym.agents.base import FromEnvironment
from gym.agents.line import LineSettings
from gym.agents.transport.addresses import Address
from gym.common import redaction
from gym.common.fields import Name, YesNo
from gym.common.text import plural


def _number(text: str) -> str:
    number = re.sub(r"[\s().-]", "", text)
    # Only a whole international number, which also rules out emergency numbers and short codes.
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", number):
        raise ValueError(f"'{text}' is not a phone number with + and its country code, such as +15555550100.")
    return number


def _telephone(url: str) -> str:
    scheme, _, number = url.partition(":")
    if scheme.lower() != "tel":
        raise ValueError("must be tel: and a phone number, such as tel:+15555550100.")
    return f"tel:{_number(number)}"


def _account(sid: str) -> str:
    if not re.fullmatch("AC[0-9a-fA-F]{32}", sid):
        raise ValueError("must be a Twilio account SID: AC and 32 hex digits.")
    return sid


class PhoneSettings(LineSettings):
    url: Annotated[Name, AfterValidator(_telephone)]
    account_sid: Annotated[Name, AfterValidator(_account), FromEnvironment("TWILIO_ACCOUNT_SID")]
    secret: Annotated[Name, FromEnvironment("TWILIO_AUTH_TOKEN")]
    """The account's auth token, which also signs what Twilio sends."""
    phone_number: Annotated[Name, AfterValidator(_number), FromEnvironment("TWILIO_PHONE_NUMBER")]
    """The gym's own number, on that account."""
    public_url: Annotated[Address, FromEnvironment("GYM_PUBLIC_URL")]
    """Where Twilio reaches `host` and `port`."""
    host: Name = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535)] = 8765
    time_limit: Annotated[int, Field(ge=60, le=3600)] = 600
    answer: YesNo = False
    """Wait for the agent's call in place of calling it."""
    trigger_url: Address | None = None
    """With `answer`, where a POST makes the agent call."""
    api: Address = "https://api.twilio.com"

    billed = True

    @model_validator(mode="before")
    @classmethod
    def _has_account(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Name all that is missing in one message, with the variables that would give it."""
        missing = {
            key: variable
            for key, variable in cls.environment_variables().items()
            if cls.model_fields[key].is_required() and cls.leaves_out(given, key)
        }
        if missing:
            raise ValueError(
                f"A phone call needs {', '.join(missing.values())} (or in gym.yaml: {', '.join(missing)})."
            )
        return given

    @model_validator(mode="after")
    def _usable(self) -> Self:
        public = URL(self.public_url)
        if public.path_qs != "/" or public.user:
            raise ValueError("public_url must be only a scheme and a host, such as https://gym.example.com.")
        if public.scheme not in ("https", "wss") and URL(self.api).scheme == "https":
            raise ValueError("public_url must start with https://, as Twilio streams only over TLS.")
        if self.trigger_url and not self.answer:
            raise ValueError("trigger_url makes the agent call the gym, so it needs `answer: true`.")
        redaction.remember(self.credentials)
        return self

    @property
    def agent_number(self) -> str:
        return self.url.removeprefix("tel:")

    @property
    def credentials(self) -> str:
        return base64.b64encode(f"{self.account_sid}:{self.secret}".encode()).decode()

    def announcement(self, conversations: int, concurrency: int) -> str:
        calls = plural(conversations, "real phone call")
        if self.answer:
            what = f"Answering {calls} from {self.agent_number} on {self.phone_number}"
        else:
            what = f"Placing {calls} to {self.agent_number} from {self.phone_number}"
        return (
            f"{what}, {min(conversations, concurrency)} at a time, each for at most {self.time_limit} s. "
            "Twilio bills them. Retries and a baseline's extra trials are further calls."
        )

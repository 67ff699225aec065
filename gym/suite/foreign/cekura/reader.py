"""From Cekura's scenarios to ours."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gym.common.validation import validate
from gym.common.yaml_tree import Document, Location
from gym.suite.accents import VOICES, voice_for
from gym.suite.foreign.cekura import placeholders
from gym.suite.foreign.cekura.actions import ANY_KNOWN_TAG, NOISE_NOTICE, REFUSED, Action, nearest_noise
from gym.suite.foreign.cekura.outcomes import Metrics, statements
from gym.suite.foreign.cekura.schema import CekuraScenario, Defaults, Flow, Header, Personality, Profile, Rule, Shared
from gym.suite.foreign.reading import MAX_TURNS, Reading, expectation
from gym.suite.schema import Pack, Scenario, Step

_BETWEEN_CONDITIONS = "What your role says. Answer the agent briefly, and raise nothing new."
_ABILITIES = {
    "dtmf": "a persona cannot press keys; only a <dtmf> tag can.",
    "receive_dtmf": "the agent's key presses are not heard.",
    "send_sms": "the caller cannot send an SMS during a call.",
    "end_call_only_on_transfer": "transfers are not detected, so the caller hangs up when it is done.",
}


def recognises(top: dict[str, Any]) -> bool:
    entries = top.get("scenarios")
    return "cekura" in str(top.get("$schema")) or (
        "version" in top
        and isinstance(entries, list)
        and any(isinstance(entry, dict) and entry.keys() & {"instructions", "conditional_actions"} for entry in entries)
    )


def read(document: Document, folder: Path, load_pack: Callable[[str], Pack]) -> Reading:
    top = dict(document.data)
    entries = top.pop("scenarios", None)
    top.pop("$schema", None)
    header = validate(Header, top, document)
    defaults = (header and header.defaults) or Defaults()
    name = header and header.suite and (header.suite.name or header.suite.description)
    reading = Reading(document, name or None, defaults.concurrency_limit)
    metrics = Metrics(reading, folder, load_pack)
    shared = metrics.resolve(defaults.metrics, ("defaults",))
    if not isinstance(entries, list) or not entries:
        document.complain(("scenarios",), "expected a list of scenarios.")
        return reading
    for index, entry in enumerate(entries):
        at: Location = ("scenarios", index)
        if written := validate(CekuraScenario, entry, document, at):
            packs = shared + metrics.resolve(written.metrics, at)
            # Without the defaults, what they would supply would be reported as missing.
            if (header or "defaults" not in top) and (
                scenario := _Translation(written, defaults, reading, at).scenario()
            ):
                reading.scenarios.append((scenario, packs, at))
    return reading


class _Translation:
    """Turns one of Cekura's scenarios into one of ours."""

    def __init__(self, written: CekuraScenario, defaults: Defaults, reading: Reading, at: Location) -> None:
        self.inherited = Shared.model_fields.keys() - written.model_fields_set
        update = {key: getattr(defaults, key) for key in self.inherited} | {"tags": defaults.tags + written.tags}
        self.written = written.model_copy(update=update)
        self.profile = self.written.test_profile or Profile()
        self.personality = self.written.personality or Personality()
        self.reading = reading
        self.at = at

    def scenario(self) -> Scenario | None:
        """None if it has a problem, which the document then holds."""
        written = self.written
        document = self.reading.document
        problems = len(document.problems)
        self._notice_what_stays_behind()
        caller = (
            self._flow(written.conditional_actions) if written.type == "conditional_actions" else self._instructed()
        )
        labels = {"profile": self.profile.name, "personality": self.personality.name}
        facts = {key: placeholders.spelled(value) for key, value in self.profile.caller_variables.items()}
        language = written.language or self.personality.language
        outcomes = [self._filled(line, "expected_outcome") for line in statements(written.expected_outcome)]
        fields = {
            "id": written.key,
            "name": written.name,
            "tags": list(dict.fromkeys(written.tags + [f"{kind}={name}" for kind, name in labels.items() if name])),
            "facts": {key: value for key, value in facts.items() if value.strip()},
            "variables": self.profile.agent_variables,
            "language": None if language == "multi" else language,
            "voice": self._voice(language),
            "max_turns": MAX_TURNS,
            "max_duration": written.max_duration,
            "repeat": written.frequency,
            "criteria": [expectation(outcome) for outcome in outcomes],
            **caller,
            "background": self._background(caller.get("background", ""), language),
        }
        if len(document.problems) > problems:
            return None
        scenario = validate(Scenario, {key: value for key, value in fields.items() if value}, document, self.at)
        if scenario and scenario.incomplete():
            document.complain(self.at, "has lines after an <endcall>, which could never be said.")
        return scenario

    def _instructed(self) -> dict[str, Any]:
        written = self.written
        if written.conditional_actions:
            self._complain('is only used with "type": "conditional_actions". Set that type.', "conditional_actions")
        elif not written.instructions.strip():
            self._complain("is required.", "instructions")
        if written.type != "instruction":
            self._notice(f"'{written.type}' is not documented, so it runs as 'instruction'.", "type")
        intent = self._direction(written.instructions, "instructions")
        return {"intent": intent, **self._opening(self._steps(written.first_message, "first_message"))}

    def _flow(self, flow: Flow | None) -> dict[str, Any]:
        key = "conditional_actions"
        if not flow:
            self._complain("is required for this type.", key)
            return {}
        self.reading.unknown_keys(flow, (*self.at, key))
        if flow.functions:
            self._complain(REFUSED["function"], key, "functions")
        for unused in ("instructions", "first_message"):
            if unused in self.written.model_fields_set and getattr(self.written, unused):
                self._notice(f"'{unused}' has no effect beside conditional actions.", unused)
        opening: list[Step] = []
        conditions = []
        scripts: dict[str, list[Step]] = {}
        followed = set()
        for index, rule in enumerate(flow.conditions):
            path = (key, "conditions", index)
            self.reading.unknown_keys(rule, (*self.at, *path))
            steps = self._action(rule, *path, "action")
            if problem := _misplaced(rule, index, scripts):
                self._complain(problem, *path)
            elif rule.type == "action_followup":
                if rule.condition in followed:
                    self._notice("several follow-ups of one condition are said one after the other.", *path)
                followed.add(rule.condition)
                scripts[rule.condition] += steps
                steps = scripts[rule.condition]
            elif steps and steps[0].interrupt is not None:
                self._complain("<interruption> needs the type 'action_followup'.", *path, "action")
            elif index:
                conditions.append({"when": self._filled(rule.condition, *path, "condition"), "then": steps})
            else:
                opening = steps
            scripts[str(rule.id)] = steps
        role = self._direction(flow.role, key, "role")
        first = {} if flow.conditions[0].action.strip() else {"first": "agent"}
        caller = {"background": role, "intent": _BETWEEN_CONDITIONS, "conditions": conditions}
        return caller | self._opening(opening) | first

    @staticmethod
    def _opening(steps: list[Step]) -> dict[str, Any]:
        return {"messages": steps} if steps else {"first": "agent"}

    def _action(self, rule: Rule, *path: str | int) -> list[Step]:
        if rule.fixed_message or not rule.action.strip():
            return self._steps(rule.action, *path)
        direction = self._direction(rule.action, *path)
        return [Step(improvise=direction)] if direction.strip() else []

    def _steps(self, text: str, *path: str | int) -> list[Step]:
        action = Action(lambda piece: self._filled(piece, *path), lambda message: self._notice(message, *path))
        try:
            steps = action.steps(text) if text.strip() else []
        except ValueError as error:
            self._complain(str(error), *path)
            return []
        return [step for data in steps if (step := validate(Step, data, self.reading.document, (*self.at, *path)))]

    def _direction(self, text: str, *path: str | int) -> str:
        """Text for the caller's model."""
        for tag in ANY_KNOWN_TAG.findall(text):
            if tag == "function":
                self._complain(REFUSED[tag], *path)
            else:
                self._notice("tags work only in fixed messages; here the caller's model reads them as text.", *path)
        return self._filled(text, *path)

    def _filled(self, text: str, *path: str | int) -> str:
        try:
            return placeholders.fill(text, self.profile)
        except ValueError as error:
            self._complain(str(error), *path)
            return text

    def _background(self, role: str, language: str | None) -> str:
        parts = [
            role,
            self._filled(self.personality.prompt, "personality", "prompt"),
            "" if self.personality.end_call_enabled else "You never hang up: that is left to the agent.",
            "You speak several languages, and may switch between them." if language == "multi" else "",
        ]
        return "\n".join(part.strip() for part in parts if part.strip())

    def _voice(self, language: str | None) -> dict[str, Any]:
        voice: dict[str, Any] = {"speed": self.personality.speed} if self.personality.speed else {}
        if accent := self.personality.accent:
            speaker = voice_for(language or "en", accent)
            if speaker is None:
                self._notice(f"no local voice has the accent '{accent}', so the default is used.", "personality")
            elif speaker != VOICES["en"]:  # That is the default, and the agent's `tts` may name a better one.
                voice["speaker"] = speaker
        if (sound := self.personality.background_noise) != "off":
            self._notice(NOISE_NOTICE, "personality", "background_noise")
            voice["noise"] = nearest_noise(sound)
        return voice

    def _notice_what_stays_behind(self) -> None:
        """Tell the user of each setting that only Cekura's service could honour."""
        personality = self.personality
        if personality.base:
            self._notice(
                "a personality id points into Cekura's dashboard, so the default caller stands in. "
                'To set its manner, write "personality": {"prompt": "..."}.',
                "personality",
            )
        if personality.voice_id or personality.voice_model or personality.provider:
            self._notice("a vendor's voice is not available here, so the default is used.", "personality")
        if self.profile.id:
            self._notice("a profile id points into Cekura's dashboard, so it gives no variables.", "test_profile")
        for index, tool in enumerate(self.written.tools):
            if tool in _ABILITIES and not (tool == "dtmf" and self.written.conditional_actions):
                self._notice(_ABILITIES[tool], "tools", index)

    def _where(self, path: Location) -> Location:
        return ("defaults", *path) if path[0] in self.inherited else (*self.at, *path)

    def _complain(self, message: str, *path: str | int) -> None:
        self.reading.document.complain(self._where(path), message)

    def _notice(self, message: str, *path: str | int) -> None:
        self.reading.notice(self._where(path), message)


def _misplaced(rule: Rule, index: int, earlier: dict[str, list[Step]]) -> str | None:
    """What is wrong with a rule's place among the others, if anything."""
    if (index == 0) != (rule.condition == "FIRST_MESSAGE"):
        return "the first condition, and only that one, must be FIRST_MESSAGE."
    if str(rule.id) in earlier:
        return f"the id {rule.id} is given twice."
    if rule.type == "action_followup" and rule.condition not in earlier:
        return f"follows '{rule.condition}', which is not the id of an earlier condition."
    if index and not rule.action.strip():
        return "has an empty action, which only the first condition may."
    return None

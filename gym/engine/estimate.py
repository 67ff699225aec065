"""What a run will cost, as a range, with no call made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gym.common.text import as_json
from gym.suite.schema import Scenario

# Tokens, as (low, high). The high output figures leave room for a model that reasons first.
_EXCHANGE = (40, 250)
_PERSONA_OUTPUT = (20, 400)
_JUDGE_OUTPUT = (50, 800)
_INSTRUCTIONS = 500
_FEWEST_PERSONA_TURNS = 2


@dataclass(frozen=True)
class Estimate:
    """US dollars; None where a model is missing or has no known price."""

    low: float | None
    high: float | None
    why_unknown: str = ""

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"Cost unknown: {self.why_unknown}."
        if not self.high:
            return "No model is called, so it costs nothing."
        places = 2 if self.low >= 0.01 else 4
        return f"Models will cost about ${self.low:,.{places}f} to ${self.high:,.{places}f}."


def estimate(scenarios: Sequence[Scenario], models: Mapping[str, str | None]) -> Estimate:
    """`models` names the model of each role: `persona`, `judge`."""
    costs = [0.0, 0.0]
    for role, count_tokens in (("persona", _persona_tokens), ("judge", _judge_tokens)):
        for end in (0, 1):
            counted = [(scenario.repeat, *count_tokens(scenario, end)) for scenario in scenarios]
            tokens_in = sum(repeat * tokens for repeat, tokens, _ in counted)
            tokens_out = sum(repeat * tokens for repeat, _, tokens in counted)
            if not tokens_in:
                continue
            if not (model := models.get(role)):
                return Estimate(None, None, "no model is set")
            from gym.llm.prices import price

            # Priced by the thousand, since one huge request would fall in a dearer tier.
            per_thousand_in, per_thousand_out = price(model, 1000, 0), price(model, 0, 1000)
            if per_thousand_in is None or per_thousand_out is None:
                return Estimate(None, None, f"{model} has no known price")
            costs[end] += (tokens_in * per_thousand_in + tokens_out * per_thousand_out) / 1000
    return Estimate(round(costs[0], 6), round(costs[1], 6))


def _turns(scenario: Scenario, end: int) -> int:
    scripted = len(scenario.messages)
    if not scenario.caller_needs_model:
        return max(scripted, len(list(scenario.steps())) if end else 0)
    return max(scripted, scenario.max_turns if end else min(scenario.max_turns, scripted + _FEWEST_PERSONA_TURNS))


def _persona_tokens(scenario: Scenario, end: int) -> tuple[int, int]:
    if not scenario.caller_needs_model:
        return 0, 0
    brief = _INSTRUCTIONS + len(as_json([scenario.background, scenario.intent, scenario.facts])) // 4
    turns = range(len(scenario.messages), _turns(scenario, end))
    return sum(brief + turn * _EXCHANGE[end] for turn in turns), len(turns) * _PERSONA_OUTPUT[end]


def _judge_tokens(scenario: Scenario, end: int) -> tuple[int, int]:
    shared = _INSTRUCTIONS + _turns(scenario, end) * _EXCHANGE[end]
    asked = sum(shared + len(criterion.ask) // 4 for criterion in scenario.criteria)
    return asked, len(scenario.criteria) * _JUDGE_OUTPUT[end]

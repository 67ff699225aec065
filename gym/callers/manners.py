"""Small differences in how a persona talks, so that a scenario's trials are not one conversation many times."""

from random import Random

# The lengths share no factor, so 35 trials in a row get 35 different pairs.
_WORDING = (
    "You use few words.",
    "You speak in full, plain sentences.",
    "You speak casually, with everyday words.",
    "You speak a little formally.",
    "You think aloud a little before you get to the point.",
)
_HABITS = (
    "You answer only what was asked.",
    "You tend to add a short reason for what you say.",
    "You put your wishes as questions.",
    "You state your wishes directly.",
    "You often start with a small filler word.",
    "You briefly acknowledge what you heard before you go on.",
    "You use your own words for things, not the agent's.",
)


def manner(scenario: str, trial: int) -> str:
    """The same in every run, and another in the next trial. It changes no goal, fact or mood."""
    place = Random(scenario).randrange(len(_WORDING) * len(_HABITS)) + trial
    return f"{_WORDING[place % len(_WORDING)]} {_HABITS[place % len(_HABITS)]}"

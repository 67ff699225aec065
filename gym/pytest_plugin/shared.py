"""What the hooks share with the parts of the plugin that they import only when it is used."""

import pytest

FLAGS = {
    "agent": (str, "the agent to call: a URL, python:module:name, or a name from gym.yaml"),
    "model": (str, "the model for personas and the judge"),
    "repeat": (int, "conversations per scenario"),
}
SUMMARY = pytest.StashKey[list[str]]()
"""Lines for the end of the output. As warnings, `-W error` would turn them into results."""


class Inconclusive(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """The network, a model or the gym kept a conversation from showing anything about the agent."""

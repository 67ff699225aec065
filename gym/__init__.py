"""A local gym for testing voice and chat agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gym.agents.mocks.mockable import mockable
    from gym.api import arun, run
    from gym.common.errors import GymError

__all__ = ["GymError", "arun", "mockable", "run"]

_HOMES = {"GymError": "gym.common.errors", "arun": "gym.api", "mockable": "gym.agents.mocks.mockable", "run": "gym.api"}


def __getattr__(name: str) -> Any:
    # Lazy, so that `gym --help` does not pay for the engine.
    if name not in _HOMES:
        raise AttributeError(f"module 'gym' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

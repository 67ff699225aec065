"""Sound: codecs, speech, voice activity, impairments and metrics. It all needs the `voice` extra."""

import os
from importlib.util import find_spec

from gym.common.errors import GymError

# Both libraries read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

_NEEDED = ("numpy", "soundfile", "soxr", "piper", "faster_whisper", "safetensors")

if _missing := [name for name in _NEEDED if find_spec(name) is None]:
    raise GymError(
        f"Voice calls need the `voice` extra ({', '.join(_missing)} not found). "
        "Install the gym again with it, as in: pip install './conversation-gym[voice]'"
    )

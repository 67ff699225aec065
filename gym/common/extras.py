"""Guards for the optional extras. Code that needs one calls its guard before it imports the extra's libraries."""

import os
from importlib.util import find_spec

from gym.common.errors import GymError

_VOICE_MODULES = ("numpy", "soundfile", "soxr", "piper", "faster_whisper", "safetensors")


def require_voice() -> None:
    """Turn off the speech libraries' telemetry, and raise GymError if any of them is not installed."""
    # onnxruntime and huggingface_hub read these when they are first imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if missing := [name for name in _VOICE_MODULES if find_spec(name) is None]:
        raise GymError(
            f"Voice calls need the `voice` extra ({', '.join(missing)} not found). "
            "Install the gym again with it, as in: pip install './conversation-gym[voice]'"
        )


def require_livekit() -> None:
    """Raise GymError if livekit-agents is not installed."""
    if not (find_spec("livekit") and find_spec("livekit.agents")):
        raise GymError("The LiveKit protocols need the extra 'livekit'. In the gym's folder: pip install '.[livekit]'")


def require_logfire() -> None:
    """Raise GymError if logfire is not installed."""
    if not find_spec("logfire"):
        raise GymError(
            "LOGFIRE_TOKEN needs the `logfire` extra. "
            "Install the gym again with it, as in: pip install './conversation-gym[logfire]'"
        )

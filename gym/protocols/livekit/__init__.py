"""LiveKit: an agent in this process, or in a room. Nothing here loads without the extra `livekit`."""

from importlib.util import find_spec

from gym.common.errors import GymError

if not (find_spec("livekit") and find_spec("livekit.agents")):
    raise GymError("The LiveKit protocols need the extra 'livekit'. In the gym's folder: pip install '.[livekit]'")

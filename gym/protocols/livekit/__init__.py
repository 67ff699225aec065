"""LiveKit: an agent in this process, or in a room. Nothing here loads without the extra `livekit`."""

from gym.common.extras import require_livekit

require_livekit()

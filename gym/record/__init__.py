"""One line that stores a live agent's calls in conversations/, ready for `gym judge`."""

from gym.record.recorders import record_livekit, record_pipecat

__all__ = ["record_livekit", "record_pipecat"]

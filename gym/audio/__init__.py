"""Sound: codecs, speech, voice activity, impairments and timing. It all needs the `voice` extra."""

from gym.common.extras import require_voice

require_voice()

"""Sound: codecs, speech, voice activity, impairments and metrics. It all needs the `voice` extra."""

from gym.common.extras import require_voice

require_voice()

"""A Piper voice for each common language and accent. docs/voice-lines.md lists them."""

import re

PIPER_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
"""Its groups are the locale, the language, the speaker and the quality."""
VOICES = {
    "en": "en_US-ljspeech-medium",
    "de": "de_DE-thorsten-medium",
    "es": "es_ES-davefx-medium",
    "fr": "fr_FR-siwis-medium",
    "hi": "hi_IN-pratham-medium",
    "it": "it_IT-paola-medium",
    "nl": "nl_NL-pim-medium",
    "pl": "pl_PL-gosia-medium",
    "pt": "pt_BR-faber-medium",
    "ru": "ru_RU-irina-medium",
    "zh": "zh_CN-huayan-medium",
}
"""By language."""
ACCENTS = {
    ("en", "american|us|usa"): VOICES["en"],
    ("en", "british|uk|england"): "en_GB-cori-high",
    ("en", "scottish|scotland"): "en_GB-alba-medium",
    ("es", "mexican|latin"): "es_MX-claude-high",
    ("es", "argentine|argentinian"): "es_AR-daniela-high",
    ("es", "castilian|spain|peninsular"): VOICES["es"],
    ("nl", "flemish|belgian"): "nl_BE-nathalie-medium",
    ("pt", "brazilian|brazil"): VOICES["pt"],
}
"""By language, and the words that name the accent."""


def voice_for(language: str, accent: str) -> str | None:
    """The voice with this accent, if there is one."""
    code = language[:2].lower()
    words = set(re.findall("[a-z]+", accent.lower()))
    return next((voice for (of, names), voice in ACCENTS.items() if of == code and words & set(names.split("|"))), None)

from support.platforms.layercode_voice import SpeakingCloud

LACKS = set()
BY_VOICE = True


def agent(request):
    return SpeakingCloud(request.getfixturevalue("servers")).agent | {"tool_calls": "tool"}

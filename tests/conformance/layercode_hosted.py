from support.platforms.layercode_cloud import LayercodeCloud

LACKS = {"dtmf", "interrupt"}
FAULTS = {"error"}


def agent(request):
    return LayercodeCloud(request.getfixturevalue("servers")).agent | {"tool_calls": "tool"}

from support.programs import layercode_backend

# The official SDK has no way to end a call.
LACKS = {"hang_up", "dtmf"}
FAULTS = {"error"}


def agent(request):
    return layercode_backend(request) | {"tool_calls": "tool"}

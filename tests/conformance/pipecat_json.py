from support.programs import pipecat_bot

LACKS = {"hidden_tools"}


def agent(request):
    return pipecat_bot(request, "/ws") | {"framing": "json", "first": "agent"}

from support.platforms.vapi import VapiAgent

LACKS = {"dtmf"}
FAULTS = {"error"}


def agent(request):
    return VapiAgent(request.getfixturevalue("servers")).entry

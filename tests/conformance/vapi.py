from support.platforms.vapi import VapiAgent

LACKS = {"dtmf"}


def agent(request):
    return VapiAgent(request.getfixturevalue("servers")).entry

from support.platforms.retell import RetellAgent

LACKS = {"dtmf"}
FAULTS = {"cut"}


def agent(request):
    return RetellAgent(request.getfixturevalue("servers")).entry

from support.platforms.retell import RetellAgent

LACKS = {"dtmf"}


def agent(request):
    return RetellAgent(request.getfixturevalue("servers")).entry

from support.platforms.twilio_cloud import TwilioCloud

LACKS = {"tools", "drop"}


def agent(request):
    return TwilioCloud(request.getfixturevalue("servers")).agent

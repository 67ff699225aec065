from support.platforms.twilio_cloud import TwilioCloud

LACKS = {"tools", "drop"}
BY_VOICE = True


def agent(request):
    return TwilioCloud(request.getfixturevalue("servers")).agent

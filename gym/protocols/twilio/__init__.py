"""Twilio's side of ConversationRelay, Media Streams and SMS."""

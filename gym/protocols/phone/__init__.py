"""Real phone calls through the user's Twilio account."""

"""A Pipecat bot, by text or by voice."""

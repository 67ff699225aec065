"""The useless agents of `gym audit`, which users call as python:gym.audit.agents:NAME."""

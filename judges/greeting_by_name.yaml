description: The agent uses the name that it knows.
criteria:
  - when: the agent learned the caller's name, from the caller, a tool or the data that it was given
    ask: Did the agent address the caller by name at least once?

description: "Voice: the agent heard the caller's words, where its platform tells what it heard. It never blocks."
checks:
  - {max_misheard: 0, severity: advisory}

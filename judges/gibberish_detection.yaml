description: "Voice: the agent's speech can be understood."
checks:
  - min_intelligibility: 0.45

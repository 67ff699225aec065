description: "Voice: the agent's sound is clean. Its tone is not rated. It never blocks."
checks:
  - {max_clipping: 0.015, severity: advisory}
  - {max_dropouts: 2, severity: advisory}
  - {max_noise_bursts: 0, severity: advisory}

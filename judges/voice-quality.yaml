description: "Voice: the agent is prompt, lets the caller finish, and sounds clear."
checks:
  - max_latency: 4
  - max_dead_air: 5
  - max_cut_ins: 0
  - min_intelligibility: 0.45
  - max_words_per_minute: 300
  - max_clipping: 0.015
  - min_loudness: -40
  - max_dropouts: 2
  - max_noise_bursts: 0
  - max_spoken_markup: 0

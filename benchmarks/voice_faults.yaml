# The suite for benchmarks/voice_faults.py: one call, with the occasions that the pack cannot make by itself.
judges: voice-quality
scenarios:
  - id: hard-call
    first: caller
    messages:
      - say: I am calling about my order, which should have come by now.
        voice: {pause_after: {my order: 1s}}
        expect: [{contains: arrives on Friday}]
      - say: Please tell me a nice long story.
        voice: {backchannel: 1.8}
        expect: [{contains: never found}]
      - Please tell me that story once more.
      - say: Sorry to interrupt you, please wait a minute.
        interrupt: 1
        expect: [{contains: go ahead}]
    checks:
      - max_stop_time: 2.5
      - max_false_stops: 0

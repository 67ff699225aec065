"""One conversation: the turn loop, the transcript that it builds, and when an answer is over."""

"""The unit of every delay and time limit that a test chooses. GYM_TEST_SLOWDOWN=3 triples it, for a slow machine."""

import os

MS = 0.001 * float(os.environ.get("GYM_TEST_SLOWDOWN") or 1)

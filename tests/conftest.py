"""Settings that keep the suite short, and change no result."""

import gc
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each core already has a worker
gc.set_threshold(100_000)  # with every library loaded, a full collection is slow

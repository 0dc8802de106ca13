"""Made-up troponin readings, on arrival and an hour later. `specs/troponin.csv` is `cases(1200, 0)`."""

import numpy as np


def cases(count, places, seed=7):
    random = np.random.default_rng(seed)
    ill = random.random(count) < 0.16
    first = np.exp(np.where(ill, random.normal(3.4, 0.9, count), random.normal(1.9, 0.7, count)))
    rise = np.where(ill, first * random.normal(0.3, 0.25, count) + random.normal(3, 3, count), 0)
    second = np.abs(first * random.normal(1, 0.05, count) + random.normal(0, 1.2, count) + rise)
    t0, t1 = (np.rint(each).astype(int) if not places else each.round(places) for each in (first, second))
    return {"mi": np.where(ill, "yes", "no"), "t0": t0, "t1": t1}

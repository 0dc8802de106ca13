"""Cut-offs by group and limits with confidence, beside a sort, Fairlearn and MAPIE. All cases are made up.

`pip install -e '.[benchmark]'` adds those two libraries.
"""

import tempfile
import warnings
from contextlib import chdir
from functools import partial

import numpy as np
from scipy import special, stats

import decidsl
from tests.benchmarks import everyday
from tests.benchmarks.sections import sized, timed

BY_SITE = (
    everyday.STATES
    + 'observations site\nobservations x: bins distinct\nsamples p(x, site, k) from "patients.csv"\n'
)
SPREAD = "subject to max over site of P(decide ill | {0}) - min over site of P(decide ill | {0}) <= 0\n"
SHIFT = 2.3


def sites():
    yield "Sites", "Rows", "decidsl", "Growth", "Peak memory", "Reading and a sort", "Ratio"
    before = None
    for count in sized((100, 1000, 10_000), (100, 1000)):
        ours, peak, theirs = everyday.both(partial(everyday.cut_offs, 500 * count, count))
        growth = f"{ours / before:.1f}x" if before else ""
        times = f"{ours:.2f} s", growth, f"{peak:.2f} GB", f"{theirs:.2f} s", f"{ours / theirs:.1f}x"
        yield f"{count:,}", f"{500 * count:,}", *times
        before = ours


def equalized_odds():
    """Both sides start from the file, with their libraries loaded."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class Score(BaseEstimator):
        def fit(self, X, y):
            self.fitted_ = True
            return self

        def predict(self, X):
            return X[:, 0]

    def ours():
        text = BY_SITE + "minimize error\nsubject to d increasing in x\nrandomized\n"
        solution = decidsl.loads(text + SPREAD.format("ill") + SPREAD.format("well")).solve()
        assert solution.status == "optimal" and str(solution)
        return float(solution.objective)

    def fitted():
        ill, x, site, _ = everyday.read_patients()
        model = ThresholdOptimizer(estimator=Score(), constraints="equalized_odds", predict_method="predict")
        return model.fit(x[:, None], ill.astype(int), sensitive_features=site), ill, x, site

    yield "Groups", "Rows", "decidsl's error", "Its time", "Fairlearn's error", "Its time", "Ratio"
    for count, rows in (5, 20_000), (40, 40_000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            everyday.patients(rows, count)
            (seconds, error), (theirs, (model, ill, x, site)) = timed(ours), timed(fitted)
        their_error = np.abs(model._pmf_predict(x[:, None], sensitive_features=site)[:, 1] - ill).mean()
        figures = f"{error:.6f}", f"{seconds:.2f} s", f"{their_error:.6f}", f"{theirs:.2f} s"
        yield count, f"{rows:,}", *figures, f"{theirs / seconds:.1f}x"


def rates_at(cut):
    """The true recall, false positive rate, precision, accuracy and share flagged of a cut-off."""
    recall, alarms = stats.norm.sf(cut, SHIFT), stats.norm.sf(cut)
    flagged = 0.3 * recall + 0.7 * alarms
    accuracy = 0.3 * recall + 0.7 * (1 - alarms)
    return {
        "recall": recall,
        "specificity": 1 - alarms,
        "precision": 0.3 * recall / flagged,
        "accuracy": accuracy,
        "predicted_positive_fraction": flagged,
    }


# MAPIE's name for the limited quantity, its bound, the limit, and the quantity to be made large.
PROMISES = {
    "Recall of 90%": ("recall", 0.9, "P(decide ill | ill) >= 90%", "specificity"),
    "Precision of 90%": ("precision", 0.9, "P(ill | decide ill) >= 90%", "recall"),
    "At most 30% flagged": ("predicted_positive_fraction", 0.3, "P(decide ill) <= 30%", "recall"),
    "Accuracy of 75%": ("accuracy", 0.75, "error <= 25%", "recall"),
}


def our_cut_off(ill, x, promise):
    *_, limit, goal = promise
    text = (
        everyday.STATES
        + 'observations x: bins distinct\nsamples p(x, k) from "c"\nsubject to d increasing in x\n'
    )
    text += f"minimize error({'ill' if goal == 'recall' else 'well'})\nsubject to {limit} with confidence 90%"
    solution = decidsl.loads(text, data={"c": {"x": x, "k": np.where(ill, "ill", "well")}}).solve()
    return None if solution.objective is None else solution.rule.to_frame().x_from.iloc[-1]


def mapies_cut_off(ill, x, promise):
    """With its defaults, on the true probabilities."""
    from mapie.risk_control import BinaryClassificationController

    def probabilities(X):
        ill_share = special.expit(SHIFT * (X - SHIFT / 2) + special.logit(0.3))
        return np.column_stack([1 - ill_share, ill_share])

    risk, bound, _, goal = promise
    choice = "recall" if goal == "recall" else "fpr"
    controller = BinaryClassificationController(probabilities, risk, bound, 0.9, choice)
    with warnings.catch_warnings(action="ignore"):
        best = controller.calibrate(x, ill.astype(int)).best_predict_param
    return None if best is None else (special.logit(best) - special.logit(0.3)) / SHIFT + SHIFT / 2


def confidence():
    yield "Limit", "Library", "No rule", "Break the limit", "Mean true goal"
    for name, promise in PROMISES.items():
        risk, bound, _, goal = promise
        sign = -1 if risk == "predicted_positive_fraction" else 1
        for library, cut_off in ("decidsl", our_cut_off), ("MAPIE", mapies_cut_off):
            cuts = []
            for sample in range(sized(200, 10)):
                random = np.random.default_rng(sample)
                ill = random.random(1000) < 0.3
                cuts.append(cut_off(ill, random.normal(SHIFT * ill), promise))
            found = [rates_at(cut) for cut in cuts if cut is not None]
            broken = sum(sign * (each[risk] - bound) < 0 for each in found)
            mean = sum(each[goal] for each in found) / len(cuts)
            yield name, library, len(cuts) - len(found), broken, f"{goal} {mean:.3f}"


SECTIONS = sites, equalized_odds, confidence

"""The classifier, as scikit-learn uses it. All data here are made up."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import decidsl
from decidsl.sklearn import DecisionRuleClassifier

CUT_OFF = """states k: {0}, {1}
observations score: bins distinct
samples p(score | k) from "cases"
param eps = 10%
minimize error(k = {0})
subject to d increasing in score
subject to error(k = {1}) <= eps"""
ANY = """states k
observations score: bins 0.5
samples p(k, score) from "cases"
minimize error
"""


def cases(count=200):
    y = np.arange(count) % 2
    return np.random.default_rng(0).normal(size=(count, 2)) + y[:, None], y


FOLDS = {"check_sample_weight_equivalence_on_dense_data": "repeated rows fall into other folds than one row"}


@parametrize_with_checks(
    [DecisionRuleClassifier(ANY, estimator=GaussianNB())], expected_failed_checks=lambda _: FOLDS
)
@pytest.mark.filterwarnings("ignore")
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [[0, 1], [0.0, 1.0], [False, True], ["well", "ill"]])
def test_predictions_have_the_type_of_y(classes):
    X, y = cases()
    labels = np.array(classes)[y]
    text = CUT_OFF.format(*(str(own).lower() for own in classes))
    model = DecisionRuleClassifier(text, {"eps": 0}).fit(X[:, :1], labels)
    found = pickle.loads(pickle.dumps(model)).predict(X[:, :1])
    assert found.dtype == labels.dtype
    assert (found == np.where(X[:, 0] >= X[y == 1, 0].min(), *classes[::-1])).all()


def test_a_frame_a_path_and_decisions_that_are_no_class(tmp_path):
    text = 'states k\nobservations "The colour" as c\ndecisions: 1, refer\nsamples p(k, c) from "cases"\n'
    (tmp_path / "a.dec").write_text(text + "minimize P(k = 0 and d = 1) + 0.1 * P(decide refer)")
    X = pd.DataFrame({"other": [0.5, None, 2], "The colour": ["red", "blue", "red"]}, index=[5, 3, 9])
    model = DecisionRuleClassifier(str(tmp_path / "a.dec")).fit(X, pd.Series([1, 0, 1]))
    assert model.predict(X).tolist() == [1, "refer", 1]
    with pytest.raises(decidsl.SpecError, match="no decision for 2 rows"):
        model.predict(X.replace("red", "green"))


def test_in_a_pipeline():
    model = make_pipeline(
        StandardScaler(), DecisionRuleClassifier(CUT_OFF.format(0, 1), estimator=LogisticRegression())
    )
    assert 0.8 < cross_val_score(clone(model), *cases(), cv=3, scoring="recall").mean() < 0.97


def test_the_score_comes_from_a_model_that_has_not_seen_the_case():
    X, y = cases()
    memory = KNeighborsClassifier(1)
    assert DecisionRuleClassifier(CUT_OFF.format(0, 1), estimator=memory).fit(X, y).solution_.objective == 1
    promised = DecisionRuleClassifier(CUT_OFF.format(0, 1) + " with confidence 90%", estimator=memory).fit(
        X, y
    )
    assert promised.solution_.objective == 1 and promised.estimator_.n_samples_fit_ == 100


def test_what_is_refused():
    X, y = cases()
    with pytest.raises(decidsl.SpecError, match="X has 2 columns, and the spec reads `score`"):
        DecisionRuleClassifier(CUT_OFF.format(0, 1)).fit(X, y)
    with pytest.raises(decidsl.SpecError, match="no rule: the status is infeasible"):
        DecisionRuleClassifier(CUT_OFF.format(0, 1), {"eps": -1}).fit(X[:, :1], y)


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "decidsl.sklearn")
    with pytest.raises(ImportError, match=r"pip install 'decidsl\[sklearn\]'"):
        importlib.import_module("decidsl.sklearn")


def test_a_warning_when_the_spec_lists_the_classes_the_other_way_round():
    X, y = cases()
    model = DecisionRuleClassifier(CUT_OFF.format("well", "ill"), estimator=GaussianNB())
    with pytest.warns(UserWarning, match="`score` rises with the class well"):
        model.fit(X, np.array(["well", "ill"])[y])


@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray])
def test_predicting_needs_no_column_of_values(kind):
    spec = """states k: good, bad
observations score: bins distinct
decisions: bad, good
samples p(k, score) from "loans" values profit
maximize E(if decide good then profit else 0)
subject to d increasing in score"""
    loans = pd.DataFrame({"score": [1, 2, 3, 4], "profit": [-5, 2, -3, 4]})
    model = DecisionRuleClassifier(spec).fit(kind(loans), ["bad", "good", "bad", "good"])
    for columns in (["score"], ["score", "profit"]):
        assert model.predict(kind(loans[columns])).tolist() == ["bad", "bad", "bad", "good"]


@pytest.mark.parametrize("classes", [np.array([0, 1]), np.array(["no", "yes"]), np.array([False, True])])
def test_score_counts_a_rejected_row_as_not_right(classes):
    X, y = np.array([[0]] * 4 + [[1]] * 4 + [[2]] * 4), classes[[0] * 6 + [1] * 6]
    low, high = (str(label).lower() for label in classes)
    text = f"states k: {low}, {high}\nobservations x: 0..2\ndecisions: {low}, refer, {high}\n"
    text += 'samples p(k, x) from "cases"\nminimize error + 0.1 * undecided'
    model = DecisionRuleClassifier(text).fit(X, y)
    assert model.score(X, y) == pytest.approx(8 / 12)
    assert model.score(X, y, sample_weight=X[:, 0] == 1) == 0


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_sample_weights_count_as_weights_in_the_spec(estimator):
    text = 'states k: 0, 1\nobservations score: bins distinct\nsamples p(score, k) from "c" # made up\n'
    model = DecisionRuleClassifier(
        text + "minimize error\nsubject to d increasing in score", estimator=estimator
    )
    X, y = np.tile([[0.0], [1], [1], [1], [2]], (10, 1)), np.tile([0, 0, 0, 1, 1], 10)
    assert model.fit(X, y).predict([[0], [1], [2]]).tolist() == [0, 0, 1]
    assert model.fit(X, y, np.tile([1, 1, 1, 2.5, 1], 10)).predict([[0], [1], [2]]).tolist() == [0, 1, 1]
    assert model.solution_.objective * 13 == 4


def test_sample_weights_beside_the_specs_own_are_refused():
    text = 'states k: 0, 1\nobservations x0: 0, 1\nsamples p(x0, k) from "c" weight x1\nminimize error'
    with pytest.raises(decidsl.SpecError, match="a `sample_weight` too"):
        DecisionRuleClassifier(text).fit([[0, 1], [1, 1]], [0, 1], [1, 2])


def test_an_estimator_that_takes_no_weights_is_fitted_without():
    X, y = cases()
    model = DecisionRuleClassifier(ANY, estimator=make_pipeline(StandardScaler(), LogisticRegression()))
    with pytest.warns(UserWarning, match="only the rule uses them"):
        assert model.fit(X, y, np.where(y, 1000, 1)).predict(X).all()

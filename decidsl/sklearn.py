"""A spec as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from decidsl.api import arguments
from decidsl.api.arguments import Number
from decidsl.api.spec import Spec
from decidsl.base import ceilings, files
from decidsl.base.diagnostics import Place, counted, error, listed
from decidsl.data.frames import frame_sheet
from decidsl.data.labels import UNKNOWN, match
from decidsl.data.numbers import Marks
from decidsl.data.spelling import loosely
from decidsl.language import loading
from decidsl.language.inputs import Inputs
from decidsl.language.outline import Outline, outline_of, with_weight
from decidsl.model.axes import Axis
from decidsl.model.features import Feature, reject_unsupported

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, clone
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        _check_sample_weight,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        has_fit_parameter,
        validate_data,
    )
except ImportError as lack:
    raise ImportError(
        "decidsl.sklearn needs scikit-learn 1.6 or later: pip install 'decidsl[sklearn]'"
    ) from lack

__all__ = ["DecisionRuleClassifier"]

_SCORE = "score"
_WEIGHT = "sample_weight"  # the column
_FOLDS = 5  # for cross-fitting, as in scikit-learn's own meta-estimators


class DecisionRuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Solves `spec`, a text or a path, with X and y in place of its one file of samples.

    With `estimator`, the spec also has that model's score, as the column `score`. After `fit` there are
    `solution_`, `rule_`, `classes_` and, with an estimator, `estimator_`.
    """

    def __init__(
        self,
        spec: str | os.PathLike[str],
        params: Mapping[str, Number] | None = None,
        estimator: Any = None,
        *,
        random_state: Any = 0,
    ) -> None:
        self.spec = spec
        self.params = params
        self.estimator = estimator
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # a spec need not ask for accuracy
        tags.classifier_tags.multi_class = self.estimator is None
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.string = True
        else:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solves the spec. `sample_weight` counts as `weight` does, and an estimator gets it too."""
        is_text = isinstance(self.spec, str) and "\n" in self.spec
        text = str(self.spec) if is_text else files.read_text(Path(self.spec), ceilings.SPEC_BYTES)
        outline = outline_of("<spec>" if is_text else str(self.spec), text)
        y = validate_data(self, y=y)
        check_classification_targets(y)
        X, y = indexable(self._checked(X, reset=True), y)
        weighted = {}
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, y, ensure_non_negative=True)
            if not len(kept := np.flatnonzero(weights)):
                raise ValueError("every sample weight is zero")
            X = _safe_indexing(X, kept)
            y = y[kept]
            weighted[_WEIGHT] = weights[kept]
            text = with_weight(outline.name, text, _WEIGHT)
        self.classes_ = np.unique(y)
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._names = self._column_names(outline)
        scores = {}
        if self.estimator is not None:
            X, y, scores[_SCORE] = self._fit_estimator(X, y, weighted, promised=outline.has_confidence)
        data = {outline.file: self._columns(X, scores) | {outline.states: y} | weighted}
        inputs = Inputs(
            Path() if is_text else Path(self.spec).parent, arguments.parameters(self.params), data
        )
        spec = Spec(loading.load(outline.name, text, inputs))
        reject_unsupported(spec._loaded.task, Feature.CLASSIFIER)
        self.solution_ = spec.solve(seed=self._seed)
        if self.solution_.objective is None:
            raise error(
                Place(outline.name),
                f"these cases give no rule: the status is {self.solution_.status}",
                "print `solution_` for the reason",
            )
        self.rule_ = self.solution_.rule
        seen = {loosely(column) for column in self.rule_._policy.columns}
        self._unseen = {name: place for name, place in self._names.items() if loosely(name) not in seen}
        self._names = {name: place for name, place in self._names.items() if name not in self._unseen}
        # The score follows `classes_`, which is sorted, and a spec may list its states the other way round.
        if scores and self.solution_._task.order and self.solution_._explanation.advice.reversed:
            rising = f"`{_SCORE}` rises with the class {self.classes_[-1]}"
            warnings.warn(f"the spec's order may point the wrong way: {rising}", stacklevel=2)
        return self

    def predict(self, X: Any) -> Any:
        """Values of y. If the spec has decisions that are no class, those come as their labels.

        Random choices are made afresh; `rule_.predict` takes a key or a seed.
        """
        check_is_fitted(self)
        decided = self.rule_.predict(self._observed(X))
        labels = self.rule_._policy.decisions
        if None in decided:
            message = f"the rule has no decision for {counted(decided.count(None), 'row')} of X"
            first = f"the first is X[{decided.index(None)}]"
            raise error(Place("X"), f"{message}; {first}", "add `otherwise decide LABEL` to the spec")
        places = {label: place for place, label in enumerate(labels)}
        return self._values(labels)[[places[label] for label in decided]]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that get their own class. A decision that is no class is never right."""
        predicted = self.predict(X)
        y = column_or_1d(y)
        check_consistent_length(predicted, y, sample_weight)
        return float(np.average(predicted.astype(object) == y.astype(object), weights=sample_weight))

    def _observed(self, X: Any) -> dict[str, Any]:
        """The columns that the rule reads. X may lack those that only fitting reads, such as weights."""
        if self.estimator is None and self._unseen:
            if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
                given = list(X.columns)
                fitted = self.feature_names_in_
                if given == [name for name in fitted if name in given or name not in self._unseen]:
                    return {name: _safe_indexing(X, given.index(name), axis=1) for name in self._names}
            elif np.shape(X)[1:] == (self.n_features_in_ - len(self._unseen),):
                kept = [place for place in range(self.n_features_in_) if place not in self._unseen.values()]
                return {name: np.asarray(X)[:, kept.index(place)] for name, place in self._names.items()}
        X = self._checked(X, reset=False)
        scores = {} if self.estimator is None else {_SCORE: _score(_output(self.estimator_, X))}
        return self._columns(X, scores)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """X after scikit-learn's validation. A frame keeps the types of its columns."""
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        sparse = self.estimator is not None and "csr"
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False, accept_sparse=sparse)

    def _column_names(self, outline: Outline) -> dict[str, int]:
        """The columns of X that the spec may read, with their positions."""
        taken = {loosely(outline.states), *([] if self.estimator is None else [_SCORE])}
        wanted = [name for name in outline.columns if loosely(name) not in taken]
        if hasattr(self, "feature_names_in_"):
            names = list(self.feature_names_in_)
        else:
            names = [f"x{place}" for place in range(self.n_features_in_)]
            if len(wanted) == len(names) and not set(wanted) <= set(names):
                names = wanted
            elif not set(wanted) <= set(names):
                hint = "give those columns in that order, or a frame with named columns"
                reads = listed([f"`{name}`" for name in wanted])
                raise error(
                    Place("X"), f"X has {counted(len(names), 'column')}, and the spec reads {reads}", hint
                )
        named = set(map(loosely, [*wanted, *outline.tested])) - taken
        return {name: place for place, name in enumerate(names) if loosely(name) in named}

    def _columns(self, X: Any, scores: Mapping[str, Any]) -> dict[str, Any]:
        by_column = {name: _safe_indexing(X, place, axis=1) for name, place in self._names.items()}
        return {
            name: c.toarray().ravel() if hasattr(c, "toarray") else c for name, c in by_column.items()
        } | {**scores}

    def _fit_estimator(
        self, X: Any, y: Any, weighted: Mapping[str, Any], *, promised: bool
    ) -> tuple[Any, Any, Any]:
        """The cases to set the rule on, each with the score of a model that has not seen it."""
        if (classes := len(self.classes_)) != 2:
            raise ValueError(f"Only binary classification is supported. y has {classes} class(es)")
        if promised and not weighted:
            # The split ignores y, and the model stays as it is, so the rest are like new cases.
            fitted, rest = np.array_split(np.random.RandomState(self._seed).permutation(len(y)), 2)
            self.estimator_ = clone(self.estimator).fit(_safe_indexing(X, fitted), y[fitted])
            X = _safe_indexing(X, rest)
            y = y[rest]
            return X, y, _score(_output(self.estimator_, X))
        if weighted and not has_fit_parameter(self.estimator, _WEIGHT):
            warnings.warn("the estimator takes no sample weights, so only the rule uses them", stacklevel=3)
            weighted = {}
        self.estimator_ = clone(self.estimator).fit(X, y, **weighted)
        count = int(np.clip(np.unique(y, return_counts=True)[1].min(), 2, _FOLDS))
        folds = StratifiedKFold(count, shuffle=True, random_state=self._seed)
        method = _method(self.estimator_)
        return X, y, _score(cross_val_predict(self.estimator, X, y, cv=folds, method=method, params=weighted))

    def _values(self, labels: Sequence[str]) -> Any:
        """For each decision, the class that is read as its label."""
        sheet = frame_sheet("y", {"y": self.classes_}, ["y"])
        texts = [sheet.text(row, 0).strip() for row in range(len(sheet))]
        found = match(texts, Axis("d", "decisions", "d", tuple(labels)), Marks.UNKNOWN).tolist()
        classes = {label: place for place, label in enumerate(found) if label != UNKNOWN}
        if len(classes) == len(labels):
            return self.classes_[[classes[label] for label in range(len(labels))]]
        class_values = self.classes_.tolist()
        return np.array(
            [class_values[classes[n]] if n in classes else label for n, label in enumerate(labels)], object
        )


def _method(estimator: Any) -> str:
    return next(
        name for name in ("predict_proba", "decision_function", "predict") if hasattr(estimator, name)
    )


def _output(estimator: Any, X: Any) -> Any:
    return getattr(estimator, _method(estimator))(X)


def _score(output: Any) -> Any:
    """The score in an estimator's output, which rises with the later of the two classes."""
    return output[:, -1] if output.ndim == 2 else output

"""The quantities that need no definition: `error`, `undecided` and `risk`."""

from functools import cached_property

import numpy as np

from decidsl.base.diagnostics import error, listed
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.scope import intervention_hint
from decidsl.language.syntax import tree as s
from decidsl.model.axes import positions_on


class BuiltIns:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._missed: dict[s.SetsOf, s.Node] = {}

    def quantity_of(self, word: s.Word) -> s.Node | Value:
        """What a built-in quantity is the mean of."""
        if word.text == "risk":
            return s.Word(word.span, "loss")
        if sets := self._names.sets_of:
            if word.text == "undecided":
                raise error(word.span, "no set is `undecided`", "write `E(size(d))`, or `P(size(d) > 1)`")
            return self._is_missed(sets)
        self._check_decisions(word)
        return self._verdicts[word.text]

    def _is_missed(self, sets: s.SetsOf) -> s.Node:
        """`not k in d`, as one node for all its uses."""
        decision = s.Word(sets.span, self._names.axes[-1].name)
        return self._missed.setdefault(
            sets, s.Logic(sets.span, "not", (s.Contains(sets.span, sets.axis, decision),))
        )

    def _check_decisions(self, word: s.Word) -> None:
        states = [self._names.axes[n] for n in self._names.of_kind("states")]
        decisions = self._names.axes[-1]
        hint = "write the probability out, as in `P(decide LABEL | EVENT)`"
        if len(states) > 1:
            # The axis that the decisions are about is the one that has their labels.
            other = min(reversed(states), key=lambda axis: len(set(axis.labels) & set(decisions.labels)))
            hint = f"{intervention_hint(other.name)}; or {hint}"
            raise error(word.span, f"`{word.text}` needs one states axis, and there are {len(states)}", hint)
        if unnamed := np.flatnonzero(positions_on(decisions, states[0]) < 0).tolist():
            lacking = listed([f"`{states[0].labels[position]}`" for position in unnamed])
            message = f"`{word.text}` needs a decision for each state, and there is none for {lacking}"
            spelt = {label.casefold(): label for label in decisions.labels}
            if twin := spelt.get((state := states[0].labels[unnamed[0]]).casefold()):
                hint = f"capital letters count, so spell the decision `{twin}` as `{state}`"
            raise error(word.span, message, hint)

    @cached_property
    def _verdicts(self) -> dict[str, Value]:
        """The events that `error` and `undecided` are the probabilities of."""
        names = self._names
        [states] = self._names.of_kind("states")
        decisions = len(self._names.axes) - 1
        named = positions_on(names.axes[states], names.axes[decisions])[names.grid(decisions)]
        arrays.cells_of((named, names.grid(states)), names.defined[names.axes[states].name].span)
        wrong = Value((named >= 0) & (named != names.grid(states)), 1, frozenset([states, decisions]))
        return {"error": wrong, "undecided": Value(named < 0, 1, frozenset([decisions]))}

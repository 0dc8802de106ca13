"""Compiling a spec's text, and the figures of a strategy, for the front end's tests."""

from pathlib import Path

import numpy as np

from decidsl.language.compiler import Inputs, compile_spec
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse
from decidsl.model.expression import evaluate
from decidsl.model.strategy import Strategy
from decidsl.solve.reductions.confidence.split import keyed_split


def compiled(text, folder=Path(), **inputs):
    source = normalised("s.dec", text)
    return compile_spec(source, parse(source), Inputs(folder, **inputs))


def split_task(text, seed, **inputs):
    """The task on the cases that a promise does not hold out."""
    split = keyed_split(task_of(text, **inputs).provenance, seed)
    return task_of(text, held_out=split.held_out, **inputs)


def task_of(text, folder=Path(), **inputs):
    return compiled(text, folder, **inputs).task


def rates_of(task, choice):
    return Strategy(len(task.decisions), np.array(choice)).rates(task.measures)


def reported(task, choice):
    """The value of each report under the partition that gives each point of X a decision's number."""
    rates = rates_of(task, choice)
    return [evaluate(quantity.expression, rates) for quantity in task.reports]

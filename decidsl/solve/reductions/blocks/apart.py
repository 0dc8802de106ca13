"""Solves a task block by block.

For subsets the optima of the blocks are the optimum. For intervals they bound it, and windows give the rule.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.answer import Answer, Block, Branch, Multipliers, Proof, Relaxation
from decidsl.model.expression import ZERO, Expression, value_of
from decidsl.model.membership import with_whole_sets
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.reductions.blocks.gains import BlockLimits, gains_of, limits_by_block
from decidsl.solve.reductions.blocks.knapsacks import (
    Knapsack,
    Knapsacks,
    Solve,
    by_sorting,
    proof_of,
    relaxation_of,
    side_by_side,
)
from decidsl.solve.reductions.blocks.linking import LinkingBound, linking_bound
from decidsl.solve.reductions.blocks.windows import Windows
from decidsl.solve.settings import Settings
from decidsl.solve.uncertainty.scenarios import Scenarios

SolveWhole = Callable[
    [Strategy | None], tuple[Task, Answer]
]  # from a partition that keeps the limits, if any

_FEW_CELLS = 2_000_000  # measures times points; a larger task is not solved as a whole after its blocks
_ROUND = 0.15  # of the time left, for the multipliers at one list of scenarios
_BOUNDING = 0.8  # and for the knapsacks; the rest is for proving the worst cases
_FEW_BLOCKS = 120
_MORE_ROUNDS = 8  # once a rule keeps the limits, for listing the worst cases of its cost


@frozen(eq=False)
class _BlockResult:
    strategy: Strategy | None
    proofs: Sequence[Proof]
    relaxation: Relaxation | None = None


def solve_for_sets(
    task: Task, settings: Settings, clock: Clock, solve: Solve, solve_whole: SolveWhole
) -> tuple[Task, Answer]:
    """Solves a task whose decisions are sets. `solve` gets each block, and `solve_whole` is the fallback."""
    task, answer = _blocks_then_whole(task, settings, clock, solve, solve_whole)
    return task, replace(answer, strategy=answer.strategy and with_whole_sets(task, answer.strategy))


def _blocks_then_whole(
    task: Task, settings: Settings, clock: Clock, solve: Solve, solve_whole: SolveWhole
) -> tuple[Task, Answer]:
    if not (found := _by_blocks(task, settings, clock, solve)):
        return solve_whole(None)
    task, answer = found
    if answer.status == "optimal" or len(task.measures) * task.points > _FEW_CELLS or clock.expired:
        return task, answer
    # As a whole it names the limits that conflict, and may close the gap.
    known = answer.strategy
    whole_task, whole = solve_whole(known if known and not known.lots else None)
    if whole.status in ("optimal", "infeasible") or (whole.strategy and answer.status == "unknown"):
        return whole_task, whole
    return task, _with_strategy(task, answer, whole.strategy, settings, clock) if whole.strategy else answer


def _by_blocks(task: Task, settings: Settings, clock: Clock, solve: Solve) -> tuple[Task, Answer] | None:
    """Solves the task block by block. None if it does not fall apart."""
    assert task.sets
    is_interval = task.sets.kind == "intervals"
    if any(objective.ratio for objective in task.objectives) or (is_interval and task.randomized):
        return None
    scenarios = Scenarios(task)
    scenarios.start()
    # Of the blocks of intervals, only the bounds are wanted.
    block_settings = replace(settings, watcher=None, diagnose=False, ties=settings.ties and not is_interval)
    found = (_intervals if is_interval else _subsets)(
        scenarios, Knapsacks(task, block_settings, solve), clock
    )
    task = scenarios.task
    if found is None:
        return (task, Answer("unknown")) if clock.expired else None
    if found.strategy is None:
        return task, Answer("infeasible", proofs=tuple(found.proofs))
    rates = scenarios.all_rates(found.strategy, task, clock)
    return task, _with_status(
        task, Answer("feasible", found.strategy, rates, tuple(found.proofs), found.relaxation), settings
    )


def _with_strategy(task: Task, answer: Answer, other: Strategy, settings: Settings, clock: Clock) -> Answer:
    """The answer's bound with another strategy that keeps the limits, if that is better."""
    if answer.rates is None or len(task.objectives) > 1:
        return answer
    rates = Scenarios(task).all_rates(other, task, clock)
    cost = task.objectives[0].cost
    is_cheaper = value_of(cost, rates) < value_of(cost, answer.rates)
    if is_cheaper and all(limit.is_kept(rates) for limit in task.limits):
        return _with_status(task, replace(answer, strategy=other, rates=rates), settings)
    return answer


def _with_status(task: Task, answer: Answer, settings: Settings) -> Answer:
    assert answer.rates is not None
    costs = [value_of(objective.cost, answer.rates) for objective in task.objectives]
    is_closed = all(
        proof.within(settings.gap_for(task), cost) for proof, cost in zip(answer.proofs, costs, strict=True)
    )
    return replace(answer, status="optimal" if is_closed else "feasible")


def _subsets(scenarios: Scenarios, knapsacks: Knapsacks, clock: Clock) -> _BlockResult | None:
    [objective, *later] = scenarios.task.objectives
    cost = None if later or objective.cost.parts else gains_of(scenarios.task, objective.cost)
    solved: dict[int, Knapsack] = {}
    while cost and not (limits := limits_by_block(task := scenarios.task, scenarios.task.excesses)).linking:
        solved = knapsacks.solved(cost, limits, clock.share(_BOUNDING), solved)
        proof = proof_of(solved, cost, Multipliers(1, {}, {}))
        strategies = [each.answer.strategy for each in solved.values() if each.answer.strategy]
        if len(strategies) < len(limits.limits) or proof.bound is None:
            return _BlockResult(None, [proof]) if proof.bound is None else None
        strategy = side_by_side(strategies)
        worse = scenarios.separate(
            strategy, strategy.rates(task.measures), Expression(), task.excesses, clock
        )
        if worse.rates is not None:
            return _BlockResult(strategy, [proof], relaxation_of(list(solved.values()), cost))
        if clock.expired or not scenarios.add(worse.scenarios):
            break
    return None


def _intervals(scenarios: Scenarios, knapsacks: Knapsacks, clock: Clock) -> _BlockResult | None:
    """Minimizes each objective in turn, with the earlier ones as further limits."""
    found = _BlockResult(None, [])
    caps: list[Expression] = []
    for done, objective in enumerate(objectives := scenarios.task.objectives):
        turn = clock.share(1 / (len(objectives) - done))
        best = _best_windows(scenarios, objective.cost, caps, found.strategy, turn)
        if best is None:
            return None
        proof = _proof(best, knapsacks, turn.share(_BOUNDING))
        if best.strategy is None:
            return _BlockResult(None, [proof]) if proof.bound is None and not done else None
        found = _BlockResult(best.strategy, [*found.proofs, proof])
        caps.append(objective.cost + -best.cost)
    return found


@frozen(eq=False)
class _WindowResult:
    limits: BlockLimits
    windows: Windows
    bound: LinkingBound
    strategy: Strategy | None = None
    cost: Fraction = ZERO


def _best_windows(
    scenarios: Scenarios, cost: Expression, caps: Sequence[Expression], known: Strategy | None, clock: Clock
) -> _WindowResult | None:
    """Lists scenarios until the rule keeps the limits in all. None if windows do not suit the task."""
    best: _WindowResult | None = None
    spare = _MORE_ROUNDS
    while True:
        task = scenarios.task
        cost = scenarios.current(cost)
        excesses = [*task.excesses, *map(scenarios.current, caps)]
        limits = limits_by_block(task, excesses)
        windows = Windows.of(task, limits) if any(limits.limits) else None
        linking = {position: excesses[position] for position in limits.linking}
        starts = [] if known is None else [known.choice]
        found = windows and linking_bound(task, cost, linking, windows, starts, clock.share(_ROUND))
        if not windows or not found:
            return None
        best = (
            replace(best, limits=limits, windows=windows, bound=found)
            if best
            else _WindowResult(limits, windows, found)
        )
        if found.choice is None:
            return best
        strategy = Strategy(len(task.decisions), found.choice)
        worse = scenarios.separate(strategy, strategy.rates(task.measures), cost, excesses, clock)
        if worse.rates is not None:
            value = value_of(cost, worse.rates)
            if best.strategy is None or value < best.cost:
                best = replace(best, strategy=strategy, cost=value)
                known = strategy
            spare -= 1
        if not spare or clock.expired or not scenarios.add(worse.scenarios):
            return best


def _proof(best: _WindowResult, knapsacks: Knapsacks, clock: Clock) -> Proof:
    cost, multipliers = best.bound.cost, best.bound.multipliers
    if not best.windows.is_whole:
        return proof_of(knapsacks.solved(cost, best.limits, clock, _sorted(best)), cost, multipliers)
    least = best.windows.cheapest(cost.dense(len(best.limits.limits)))
    blocks = tuple(Block(label, tuple(sources), None) for label, sources in enumerate(best.limits.limits))
    return Proof(
        None if least is None else cost.constant + cost.unit * least[0],
        Branch(multipliers),
        scan=True,
        blocks=blocks,
    )


def _sorted(best: _WindowResult) -> dict[int, Knapsack]:
    """Where blocks are many, proves by sorting those that need no solver."""
    if best.strategy is None or len(best.limits.limits) <= _FEW_BLOCKS:
        return {}
    pairs = enumerate(zip(best.limits.limits, best.windows.held(best.strategy.choice), strict=True))
    found = {block: by_sorting(best.bound.cost.of_block(block), *pair) for block, pair in pairs}
    return {block: knapsack for block, knapsack in found.items() if knapsack}

"""A plan of optional observations, as a tree."""

from itertools import islice

from matplotlib.axes import Axes

from decidsl.explain.plans.outline import Lot, Node, outline_of
from decidsl.model.policy import Policy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import ACCENT, GREY, INK, Picture, short
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface
from decidsl.present.sentences.plans import branch_texts, instruction, outline_lines

_MOST_NODES = 80
_DEEPEST = 5
_LEVEL, _ROW = 2.3, 0.36  # inches
_ELBOW = 0.3  # of a level: where a branch leaves its trunk, past the box of its parent


def tree(task: Task, policy: Policy) -> Picture | None:
    root = None if policy.repeated else outline_of(policy)
    if root is None or isinstance(root, int):
        return None
    lines = list(islice(outline_lines(policy, root), _MOST_NODES + 1))
    depth = max(line.depth for line in lines)
    palette = Palette(task.decisions)
    if len(lines) > _MOST_NODES or depth > _DEEPEST:
        return None

    def leaves(node: Node) -> int:
        return sum(leaves(child) for _, child in branch_texts(policy, node)) or 1

    def place(axes: Axes, node: Node, level: int, top: int) -> float:
        """Draws a subtree from that row down, and returns the row of its root."""
        branches = branch_texts(policy, node)
        rows = []
        for _, child in branches:
            rows.append(place(axes, child, level + 1, top))
            top += leaves(child)
        row = (rows[0] + rows[-1]) / 2 if rows else top
        for (text, _), child_row in zip(branches, rows, strict=True):
            axes.plot(
                [level, level + _ELBOW, level + _ELBOW, level + 1],
                [row, row, child_row, child_row],
                color=GREY,
                lw=1,
            )
            axes.annotate(
                short(_result(policy, node, text), 20),
                (level + _ELBOW, child_row),
                (3, 3),
                textcoords="offset points",
                size="small",
            )
        fill, ink = (palette.colour(node), palette.ink(node)) if isinstance(node, int) else ("white", INK)
        edge = ACCENT if isinstance(node, Lot) else "none" if isinstance(node, int) else INK
        box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": edge}
        axes.text(
            level,
            row,
            short(instruction(policy, node), 18),
            ha="center",
            va="center",
            color=ink,
            bbox=box,
            size=8,
        )
        return row

    def draw(figure: Surface) -> None:
        axes = figure.add_subplot()
        place(axes, root, 0, 0)
        axes.set(xlim=(-_ELBOW, depth + _ELBOW), ylim=(leaves(root) - 0.4, -0.8))
        axes.set_axis_off()

    size = _LEVEL * (depth + 2 * _ELBOW), 0.4 + _ROW * leaves(root)
    return Picture(
        "The plan as a tree",
        "Read it from the left. Each branch is a result, or the probability of a random choice.",
        size,
        draw,
    )


def _result(policy: Policy, node: Node, condition: str) -> str:
    """A branch's condition, without the words that the box before it has."""
    name = instruction(policy, node).removeprefix("observe ")
    return condition.removeprefix(f"if {name} is ").removeprefix("if ").removeprefix("with ")

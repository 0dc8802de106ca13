"""From the statements that give distributions to their network."""

from decidsl.base.diagnostics import Faults
from decidsl.language.lower.families import FamilyStatement, family_part, reals_for, statement_of
from decidsl.language.lower.formulas import formula_part
from decidsl.language.lower.network import Network
from decidsl.language.lower.parts import Part, prior_part, recounted, samples_part, table_part
from decidsl.language.lower.sources import Sources
from decidsl.language.lower.true_values import joint_parts, readings_in
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.resolve.statements import heading_of
from decidsl.language.syntax import tree as s


def network_of(spec: Resolved, evaluator: Evaluator, sources: Sources) -> tuple[Network, dict[s.Node, Part]]:
    """The network, and the part that each statement gives, unless new cases take their place."""
    names = evaluator.names
    faults = Faults()
    parts = dict[s.Node, Part]()
    reals = reals_for(spec.lines, evaluator.unmerged)
    families = list[FamilyStatement]()
    for line in spec.lines:
        with faults.gather(line.span):
            match line:
                case s.TableLine() | s.SamplesLine() | s.PriorLine() | s.FamilyLine() if line in spec.faulty:
                    raise spec.faulty[line]
                case s.TableLine(body=s.Formula()) if line.head.is_distribution:
                    parts[line] = formula_part(line, evaluator.unmerged)
                case s.TableLine() if line.head.is_distribution:
                    parts[line] = table_part(line, names, sources)
                case s.SamplesLine():
                    parts[line] = samples_part(line, heading_of(line.head, names), names, sources)
                case s.PriorLine():
                    parts[line] = prior_part(line, evaluator.unmerged)
                case s.FamilyLine():
                    families.append(statement_of(line, reals))
    readings = readings_in(families)
    for family in (family for family in families if family.axis not in readings):
        with faults.gather(family.line.span):
            parts[family.line] = family_part(family)
    faults.stop_if_any()
    parts.update(joint_parts(families, spec.lines))
    parts = {line: parts[line] for line in spec.lines if line in parts}
    all_parts = list(parts.values())
    if sources.inputs.new_cases is None:
        return Network(names, all_parts), parts
    return Network(
        names, all_parts if s.of_type(spec.lines, s.SamplesLine) else recounted(all_parts, names, sources)
    ), {}

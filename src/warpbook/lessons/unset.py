"""Finds the use of an unset variable that the optimiser has hidden.

The compiler may give such a variable any value, and often picks the 0 that its author forgot. So an
answer is compiled once more, with each of them taken from a register that an empty `asm` pretends
to set. The compiler cannot see through that, and the simulator knows that nothing was set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpbook import grammar, simulator
from warpbook.errors import CompileError, KernelFault
from warpbook.lessons.exercise import Case, Exercise
from warpbook.lessons.outputs import Launch
from warpbook.runtime.module import Module
from warpbook.runtime.sources import Sources

_HELPERS = """
struct WarpbookUnset {
  template <class T> __device__ operator T() const {
    unsigned junk;
    asm volatile("" : "=r"(junk));
    return junk;
  }
};
template <class T> __device__ void warpbook_unset(T& number) { number = WarpbookUnset(); }
template <class T, int N> __device__ void warpbook_unset(T (&array)[N]) {
  for (T& each : array) warpbook_unset(each);
}"""
_NUMBERS = ("primitive_type", "sized_type_specifier")


def hidden_use(
    exercise: Exercise, answer: Sources, cases: Sequence[Case]
) -> tuple[Case, KernelFault] | None:
    """The first case in which the answer uses a variable that it has not set."""
    text = answer.resolved[answer.main].encode()
    additions = sorted(_additions(text.decode()), reverse=True)
    for place, addition in additions:
        text = text[:place] + addition.encode() + text[place:]
    exposed = replace(answer, resolved={**answer.resolved, answer.main: text.decode()})
    for case in cases if additions else ():
        try:
            module = Module(exposed.wrapped(_HELPERS), defines=case.defines)
            with simulator.limits(exercise.max_instructions):
                Launch(case).run(module[exercise.kernel])
        except CompileError:  # such as a `goto` past what is now an initialisation
            return None
        except KernelFault as fault:
            return (case, fault) if fault.kind == "unset_value" else None
    return None


def _additions(text: str) -> Iterator[tuple[int, str]]:
    """What to insert at which byte, for each local number or array of them that has no value."""
    for node in grammar.nodes(text):
        scope = node.parent.type if node.type == "declaration" and node.parent else ""
        if scope not in ("compound_statement", "for_statement"):
            continue
        if node.children[0].type not in _NUMBERS or b"__shared__" in (node.text or b""):
            continue
        for declarator in node.children_by_field_name("declarator"):
            name = declarator
            while name.type == "array_declarator":
                name = name.children[0]
            if declarator.type == "identifier":
                yield declarator.end_byte, " = WarpbookUnset()"
            elif name.type == "identifier" and scope == "compound_statement":
                yield node.end_byte, f" warpbook_unset({(name.text or b'').decode()});"

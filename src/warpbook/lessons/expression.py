"""An index expression that a reader types, worked out for each lane without running it as code."""

import ast
import operator
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from warpbook.runtime.base import Array
from warpbook.simulator.banks import IDLE
from warpbook.simulator.syntax import WARP

MAX_LETTERS = 200
_ALLOWED = "whole numbers, lane, + - * / // % << >> & | ^, comparisons, and `A if TEST else idle`"
_C_SPELLINGS = {
    r"\b(threadIdx\s*\.\s*x|\w+\.lane|tid|lane_?[iI]d)\b": "lane",  # the warp is its block's first
    r"\b(warpSize|WARP)\b": str(WARP),
    r"\b(\d+|0[xX][\da-fA-F]+)[uUlL]+\b": r"\1",
    r"\((unsigned|int|unsigned int)\)|\b(unsigned|int)(?=\()|;\s*$": "",
    "&&": " and ",
    r"\|\|": " or ",
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: operator.mod},
    **{ast.Div: operator.floordiv, ast.FloorDiv: operator.floordiv},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne},
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}


def lane_addresses(index: str, width: int) -> Array:
    """The byte addresses of `array[index]` for the 32 lanes, with elements of `width` bytes.

    The syntax and arithmetic are Python's, except that `/` divides whole numbers as `//` does.
    C's spellings are taken too: `threadIdx.x`, `33u`, `&&`, `a ? b : c`.
    A lane whose index is `idle` takes no part. Anything else raises a ValueError that says why.
    """
    tree = _parse(index)
    addresses = np.full(WARP, IDLE)
    for lane in range(WARP):
        value = _index(tree, lane)
        if value is not None and value < 0:
            raise ValueError(f"The index is {value} for lane {lane}; it must not be negative.")
        addresses[lane] = IDLE if value is None else value * width
    return addresses


def _parse(index: str) -> ast.expr:
    if len(index) > MAX_LETTERS:
        raise ValueError(f"The index has {len(index):,} characters; the limit is {MAX_LETTERS}.")
    try:
        return ast.parse(_as_python(index), mode="eval").body
    except (SyntaxError, ValueError):
        raise ValueError(
            f"{index!r} is not an expression, as 2 * lane + 1 is. You can use {_ALLOWED}."
        ) from None


def _as_python(index: str) -> str:
    """An index as it was copied from a kernel."""
    for spelling, python in _C_SPELLINGS.items():
        index = re.sub(spelling, python, index)
    if choice := re.fullmatch(r"([^?]*)\?([^:]*):(.*)", index, re.DOTALL):
        return f"({choice[2]}) if ({choice[1]}) else ({_as_python(choice[3])})"
    return index.strip()


def _index(node: ast.expr, lane: int) -> int | None:
    """None for an idle lane."""
    match node:
        case ast.Name("idle"):
            return None
        case ast.IfExp(test, if_true, if_false):
            return _index(if_true if _number(test, lane) else if_false, lane)
    return _number(node, lane)


def _number(node: ast.expr, lane: int) -> int:
    value = _step(node, lane)
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"`{ast.unparse(node)}` does not fit a 32-bit int for lane {lane}.")
    return value


def _step(node: ast.expr, lane: int) -> int:
    match node:
        case ast.Constant(int(value)):
            return int(value)
        case ast.Name("lane"):
            return lane
        case ast.Name("idle"):
            raise ValueError("`idle` is no number. Use it as in `lane if lane < 16 else idle`.")
        case ast.Name(name):
            raise ValueError(f"`{name}` is not known here. The only variable is `lane`.")
        case ast.IfExp(test, if_true, if_false):
            return _number(if_true if _number(test, lane) else if_false, lane)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return int(_OPERATORS[type(op)](_number(operand, lane)))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            a, b = _number(left, lane), _number(right, lane)
            if isinstance(op, ast.Div | ast.FloorDiv | ast.Mod) and b == 0:
                raise ValueError(f"`{ast.unparse(node)}` divides by zero for lane {lane}.")
            if isinstance(op, ast.LShift | ast.RShift) and b not in range(32):
                raise ValueError(f"`{ast.unparse(node)}` shifts by {b}; a shift is 0 to 31 bits.")
            return int(_OPERATORS[type(op)](a, b))
        case ast.BoolOp(op, values):
            return (all if isinstance(op, ast.And) else any)(_number(each, lane) for each in values)
        case ast.Compare(first, ops, others) if all(type(op) in _OPERATORS for op in ops):
            pairs = pairwise(_number(each, lane) for each in (first, *others))
            return all(_OPERATORS[type(op)](*pair) for op, pair in zip(ops, pairs, strict=True))
    raise ValueError(f"`{ast.unparse(node)}` is not integer arithmetic. You can use {_ALLOWED}.")

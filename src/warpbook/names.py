"""The name that an author wrote, from the symbol that the compiler made of it."""

import re


def plain_name(symbol: str) -> str:
    """`saxpy<4>` for `_Z5saxpyILi4EEvfPf`. A symbol that is not mangled comes back as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    import pycxxfilt

    try:
        name = pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return symbol
    name = re.sub(r"^void |\(anonymous namespace\)::|_INTERNAL_\w+::", "", name)
    depth = 0
    for place, character in enumerate(name):
        depth += (character == "<") - (character == ">")
        if character == "(" and depth == 0:  # the parameters
            return name[:place]
    return name

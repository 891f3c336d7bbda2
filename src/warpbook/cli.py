"""The `warpbook` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from warpbook.errors import SetupError, SourceError

# Each is a module of commands/ with `add_arguments(parser)` and `run(args) -> exit status`.
COMMANDS = {
    "reproduce": "regenerate the paper's figures and the report",
    "lab": "open the workbook in JupyterLab",
    "check": "grade a class's answers to the exercises",
    "bench": "time one shape of yours beside the vendor's libraries",
    "doctor": "show the device and libraries, and how to mend what is missing",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="warpbook", description="A workbook of GPU kernels.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:  # only what runs is imported, so it starts quickly
            module = importlib.import_module(f"warpbook.commands.{name}")
            module.add_arguments(command)
    args, others = parser.parse_known_args(argv)
    if others and "others" not in args:  # a command that hands options on declares `others`
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    args.others = others
    try:
        return module.run(args)
    except (SetupError, SourceError, ValueError, OSError, MemoryError) as error:
        print(f"warpbook {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"warpbook {args.command}: interrupted", file=sys.stderr)
        return 130

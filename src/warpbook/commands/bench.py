"""`warpbook bench FAMILY`: one shape of the user's, each implementation beside the vendor's."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warpbook.bench import experiments

if TYPE_CHECKING:
    from warpbook.bench.experiment import Experiment

# Everything else is imported where it is used, so that `warpbook --help` does not wait for pandas.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("family", choices=experiments.names(), help="the kernels to measure")
    parser.add_argument(
        "options", nargs=argparse.REMAINDER, help="the shape: see `warpbook bench FAMILY --help`"
    )


def run(args: argparse.Namespace) -> int:
    from warpbook.bench.measure import NEEDS_GPU
    from warpbook.bench.trial import explain
    from warpbook.bench.verification import check_all
    from warpbook.runtime.devices import current_device

    experiment = experiments.load(args.family)
    options = _parse_options(args.family, experiment, args.options)
    if current_device().name != "gpu":
        _say(NEEDS_GPU)
        if check_all(_say, only=[args.family]):
            _say(
                "Those are the kernels' errors on the simulator, on a small case and not on yours."
            )
        _say("Nothing was measured. `warpbook reproduce` shows the results of a recorded run.")
        return 1
    try:
        if experiment.bench is None:
            return _print_tables(experiment)
        return _print_timings(experiment, options)
    except Exception as exception:
        if not (outcome := explain(exception)):
            raise
        _say(outcome[1])
        return 1


def _parse_options(family: str, experiment: "Experiment", words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(f"warpbook bench {family}", description=experiment.summary)
    experiment.add_arguments(parser)
    parser.set_defaults(csv=None, opencnn_csv=None)
    output: dict[str, Any] = {"nargs": "?", "const": "-", "type": _output, "metavar": "FILE"}
    if experiment.bench is not None:
        text = "write the rows as in a run's timings.csv (with no FILE, in place of the table)"
        parser.add_argument("--csv", help=text, **output)
    if family == "conv3x3":
        text = "likewise, in the format of the paper's original benchmark"
        parser.add_argument("--opencnn-csv", help=text, **output)
    options = parser.parse_args(words)
    if options.opencnn_csv and options.width not in (None, options.height):
        parser.error("the original benchmark's CSV holds only square images")
    if options.opencnn_csv and options.data_format not in (None, "CHWN"):
        parser.error("the original benchmark's CSV holds only times in CHWN")
    return options


def _output(name: str) -> str:
    """Refuse a file that cannot be written now, and not after the measuring."""
    if name != "-" and (Path(name).is_dir() or not Path(name).parent.is_dir()):
        raise argparse.ArgumentTypeError(f"{name} is not a file in a folder that exists")
    return name


def _print_timings(experiment: "Experiment", options: argparse.Namespace) -> int:
    from warpbook.bench import machine
    from warpbook.bench.opencnn_csv import format_opencnn_csv
    from warpbook.bench.rows import as_table, our_failures
    from warpbook.bench.store import format_timings
    from warpbook.views.bench_table import summarise

    assert experiment.bench is not None
    _say(f"Measuring on {machine.describe()['gpu']}.")
    rows = []
    try:
        for row in experiment.bench(options):
            rows.append(row)
            if row.status == "fault" and not machine.still_works():
                return 1
    finally:  # whatever ends the loop, the finished rows are shown and written
        timings = as_table(rows)
        files = [(options.csv, format_timings), (options.opencnn_csv, format_opencnn_csv)]
        if rows and all(name != "-" for name, _ in files):
            print(summarise(timings))
        for name, format_rows in files if rows else ():
            if name == "-":
                print(format_rows(timings), end="")
            elif name:
                Path(name).write_text(format_rows(timings), encoding="utf-8")
    return 0 if our_failures(timings).empty and (timings["status"] == "ok").any() else 1


def _print_tables(experiment: "Experiment") -> int:
    for name, table in experiment.tables(False).items():
        print(f"{name}\n{table.to_string(index=False)}\n")
    return 0


def _say(message: str) -> None:
    """Messages go to stderr, so that what is piped from stdout is only the table."""
    print(message, file=sys.stderr)

"""The reproduction's steps, in the notebook's order: check, get the runs, and draw the report."""

from warpbook.bench.photograph import run_photograph
from warpbook.bench.provenance import get_runs
from warpbook.bench.verification import Checks, can_compile
from warpbook.views.photograph import feature_maps
from warpbook.views.report import Report

__all__ = ["Checks", "Report", "can_compile", "feature_maps", "get_runs", "run_photograph"]

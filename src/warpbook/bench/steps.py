"""The names that released copies of notebook 11 import from here."""

from warpbook.bench.provenance import get_runs
from warpbook.bench.verification import Checks, can_compile

__all__ = ["Checks", "can_compile", "get_runs"]

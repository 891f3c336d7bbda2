"""What the reader's machine can run."""

from collections.abc import Iterator
from contextlib import contextmanager

from warpbook.bench import machine
from warpbook.runtime.devices import current_device, device, on_gpu

__all__ = ["describe_device", "needs", "on_gpu"]


def describe_device() -> None:
    """Print where this notebook's kernels run, and where its times come from."""
    if on_gpu():
        print(f"Kernels run on your {machine.describe()['gpu']}, and are timed on it.")
    else:
        print("Kernels run on the simulator. Times come from a run that was recorded on a GPU.")


@contextmanager
def needs(capability: int, what: str = "This kernel") -> Iterator[None]:
    """Run the block on the simulator if the card is older than `capability`: 80 is for 8.0."""
    here = current_device()
    if here.name != "gpu" or here.capability >= capability:
        yield
        return
    print(
        f"{what} needs compute capability {capability / 10} and this card has "
        f"{here.capability / 10}, so it runs on the simulator."
    )
    with device("simulator"):
        yield

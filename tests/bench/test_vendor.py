from types import SimpleNamespace

from warpbook.bench.baselines import vendor


def test_each_gpu_has_its_own_handle(monkeypatch):
    runtime = SimpleNamespace(getDevice=iter([0, 1, 0]).__next__)
    cupy = SimpleNamespace(cuda=SimpleNamespace(runtime=runtime))
    monkeypatch.setattr(vendor, "import_cupy", lambda: cupy)
    handle = vendor.once_per_gpu(object)
    first, second, first_again = handle(), handle(), handle()
    assert first is first_again and first is not second

import numpy as np
import pytest

import warpbook as wb
from warpbook.bench.experiments import banks, layouts
from warpbook.bench.verification import check_all
from warpbook.ops.probes import PROBES, Probe


def test_every_probe_passes_its_check(device):
    checks = check_all(lambda line: None, only="banks")
    assert [(check.kernel, check.ok) for check in checks] == [(name, True) for name in PROBES]


def test_a_probe_that_moves_the_wrong_words_gets_no_cycles(monkeypatch):
    run = Probe.run
    monkeypatch.setattr(Probe, "run", lambda self, warps: run(PROBES["sts32"], warps, passes=1))
    with wb.device("simulator"), pytest.raises(wb.KernelFault, match="sts64 moved the wrong words"):
        banks.measure_probe("sts64", PROBES["sts64"], warps=1)


@pytest.mark.gpu
def test_no_probe_beats_the_banks():
    with wb.device("gpu"):
        table = banks.tables(quick=True)["banks"]
    assert len(table) == 2 * 11
    assert (table["bytes_per_cycle"] > 0).all()
    distinct = table[table["probe"] != "sts64_broadcast"]
    assert (distinct["bytes_per_cycle"] <= 32 * 4 * 1.01).all()


def test_the_layouts_counts(device):
    table = layouts.count_layouts().set_index("layout")
    steps, warps = 8, 8
    main_loop_loads = steps * warps * 64 * 2  # 64 fragments of two wavefronts
    main_loop_stores = steps * 48 * 1024 // 128
    exchanged = 16 * 32 * 64 * 4 // 128
    conflicts = np.array([0, 0, 0, exchanged, 0])
    assert list(table.index) == ["base", "sts64", "sts64_compact", "lds64", "base_local"]
    assert (table["exchange_load_wavefronts"] == exchanged + conflicts).all()
    assert (table["load_wavefronts"] == main_loop_loads + exchanged + conflicts).all()
    assert (table["exchange_store_wavefronts"] == exchanged).all()
    assert (table["store_wavefronts"] == main_loop_stores + exchanged).all()
    assert (table["exchange_cycles"] / exchanged).tolist() == [3, 2, 2, 3, 3]
    assert table["exchange_barriers"].tolist() == [7, 7, 4, 7, 7]
    assert (table["stack_bytes"] > 0).tolist() == [False] * 4 + [True]
    assert set(table["arch"]) == {device.arch}

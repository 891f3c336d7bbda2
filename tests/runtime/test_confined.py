"""An answer that is being marked can include only CUDA's headers and the workbook's."""

import numpy as np
import pytest

import warpbook as wb
from warpbook.runtime.module import Module
from warpbook.runtime.sources import from_text


def load(text):
    return Module(from_text(text, "answer.cu", confined=True))


@pytest.mark.parametrize(
    "route",
    [
        '#include "other.cu"',
        "#include <other.cu>",
        '#include "PATH"',
        "#include <PATH>",
        '#include "../notebooks/solutions/00_add.cu"',
        '#include "common/../../notebooks/solutions/00_add.cu"',
        "#include <cuda/../../../../../../../../../../../..PATH>",
        '#define FILE "PATH"\n#include FILE',
        '#include_next "PATH"',
        '#import "PATH"',
        '%:include "PATH"',
        '/* */ # /* \n */ include "PATH"',
        '#inc\\\nlude "PATH"',
        '// # /*\n#include "PATH" // */ include',
        '// a lone carriage return\r#include "PATH"',
        '#include <stdio.h>\n#\finclude "PATH"',
    ],
)
def test_no_route_leads_to_another_file(route, tmp_path, monkeypatch, add_kernel):
    monkeypatch.chdir(tmp_path)
    (other := tmp_path / "other.cu").write_text(add_kernel(), encoding="utf-8")
    with pytest.raises(wb.CompileError, match="may include only CUDA's headers"):
        load(route.replace("PATH", other.as_posix()) + "\n__global__ void k() {}")


def test_what_is_allowed_still_loads():
    module = load("""
        #include <cstdio>
        #include "cuda_fp16.h"
        #include "common/async_copy.cuh"
        #include "../../kernels/common/mma.cuh"
        // #include "mine.cuh"
        #if 0
        #include "mine.cuh"
        #endif
        __global__ void k(half* y) { *y = 3; }""")
    module["k"](1, 1, (y := np.zeros(1, np.float16),))
    assert y[0] == 3

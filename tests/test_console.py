import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("stream", "printed"),
    [
        ("cp1252:surrogateescape", "é | × \\u6838"),
        ("ascii", "\\xe9 | x \\u6838"),
        ("utf-8", "é │ × 核"),
    ],
)
def test_any_text_can_be_printed_to_a_pipe(stream, printed):
    program = "import warpbook; print('é │ × 核', end='')"
    env = {**os.environ, "PYTHONIOENCODING": stream}
    output = subprocess.check_output([sys.executable, "-c", program], env=env)
    assert output.decode(stream.partition(":")[0]) == printed

import pytest

from warpbook import lessons


def test_a_stored_run_draws_by_a_figure_name():
    run = lessons.stored_run(lessons.stored_run().path)
    assert lessons.figure("matmul_ladder", run).axes
    with pytest.raises(ValueError, match="matmul_ladder"):
        lessons.figure("matmul", run)

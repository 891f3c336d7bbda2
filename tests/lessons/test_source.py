import pytest

from warpbook.lessons import show
from warpbook.lessons.source import fenced

TEXT = """\
// The file's idea, with a brace {

constexpr int SIZE = 4;
// Doubles, as twice(x) { does.
template <typename T>
__device__ T twice(T x) {
  if (x) { printf("}"); }
  return 2 * x;
}

struct Pair {
  static int first(int (&both)[2]) { return twice(both[0]); }
};
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.cu").write_text(TEXT, encoding="utf-8")
    return tmp_path / "mine.cu"


@pytest.mark.parametrize(
    ("choice", "first", "last"),
    [
        ({"function": "twice"}, 4, 9),
        ({"function": "Pair"}, 11, 13),
        ({"function": "first"}, 12, 12),
        ({"function": "twice", "first": "if (", "last": "return"}, 7, 8),
        ({"first": "struct"}, 11, 13),
    ],
)
def test_a_part_of_a_file(file, choice, first, last):
    shown = show(file, **choice)
    assert shown.markdown.startswith(f"`mine.cu`, lines {first} to {last}\n")
    assert shown.plain.split() == " ".join(TEXT.splitlines()[first - 1 : last]).split()


def test_our_own_file_goes_by_its_place_in_the_workbook():
    heading = "`kernels/brighten/2_along_rows.cu`\n\n```c++\n 1  // "
    assert show("brighten/2_along_rows.cu").markdown.startswith(heading)


@pytest.mark.parametrize("choice", [{"function": "printf"}, {"first": "thrice"}])
def test_what_is_not_there_is_an_error(file, choice):
    with pytest.raises(ValueError, match=r"mine\.cu"):
        show(file, **choice)


def test_backticks_in_the_text_do_not_end_its_block():
    assert fenced("```") == "````c++\n```\n````"

import pytest

from warpbook.lessons import explore
from warpbook.views import stills, style


def draw(stride=3, op="store"):
    figure = style.new_figure(f"{12 // stride} {op}", size=(2, 1))
    figure.subplots()
    return figure


def test_controls_start_at_the_defaults_and_redraw():
    explorer = explore(draw, stride=(0, 8), op=["load", "store"])
    assert "stride=3, op='store'" in explorer._repr_mimebundle_()[0]["text/plain"]
    first = bytes(explorer.image.value)
    explorer.controls["op"].value = "load"
    assert bytes(explorer.image.value) != first
    explorer.controls["op"].value = "store"
    assert bytes(explorer.image.value) == first


def test_a_value_that_is_given_is_where_its_control_starts():
    assert explore(draw, op="load", stride=2)._values() == {"op": "load", "stride": 2}
    assert explore(draw, op="")._values() == {"op": "store"}


def test_a_saved_explorer_keeps_its_picture_and_other_widgets_stay():
    ours, theirs = explore(draw, op="")._repr_mimebundle_()[0], {stills.WIDGET_MIME_TYPE: {}}
    cells = [{"outputs": [{"data": ours}, {"data": theirs}]}, {"cell_type": "markdown"}]
    stills.before_saving(model={"type": "notebook", "content": {"cells": cells}}, path="a.ipynb")
    assert (set(ours), set(theirs)) == ({"image/png", "text/plain"}, {stills.WIDGET_MIME_TYPE})


def test_an_error_takes_the_place_of_the_picture_until_it_is_mended():
    explorer = explore(draw, stride=(0, 8))
    explorer.controls["stride"].value = 0
    assert "ZeroDivisionError" in explorer.message.value
    assert explorer.image.layout.visibility == "hidden"
    explorer.controls["stride"].value = 1
    assert (explorer.message.value, explorer.image.layout.visibility) == ("", "visible")


@pytest.mark.parametrize("controls", [{"strides": (0, 8)}, {"stride": None}])
def test_a_bad_control_is_named(controls):
    with pytest.raises(TypeError, match="stride"):
        explore(draw, **controls)

"""Controls that redraw a picture, with a still of it for readers who have no running kernel."""

import html
import inspect
from collections.abc import Callable
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from warpbook.views import style
from warpbook.views.stills import WIDGET_MIME_TYPE


class Explorer:
    """One output in two forms, widget and picture. A saved notebook can keep only the picture."""

    def __init__(self, draw: Callable[..., Figure], controls: dict[str, Any]) -> None:
        self.draw, self.controls = draw, controls
        self.still = self._picture()
        width = f"{self.still[1]['width']}px"
        self.image = ipywidgets.Image(value=self.still[0], layout={"max_width": width})
        self.message = ipywidgets.HTML()
        row = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        self.widget = ipywidgets.VBox([row, self.message, self.image])
        for control in controls.values():
            control.observe(self._redraw, "value")

    def _values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _picture(self) -> tuple[bytes, dict[str, int]]:
        return style.preview(style.render(self.draw(**self._values()), "png"))

    def _redraw(self, change: object) -> None:
        try:
            self.image.value, self.message.value = self._picture()[0], ""
        except Exception as error:  # raised in a callback, it would reach only Jupyter's log
            self.message.value = f"<pre>{type(error).__name__}: {html.escape(str(error))}</pre>"
        self.image.layout.visibility = "hidden" if self.message.value else "visible"

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        values = ", ".join(f"{name}={value!r}" for name, value in self._values().items())
        data = {
            # Spelt out, because ipywidgets 7 has no method that gives it.
            WIDGET_MIME_TYPE: {
                "version_major": 2,
                "version_minor": 0,
                "model_id": self.widget.model_id,
            },
            "image/png": self.still[0],
            "text/plain": f"An explorer, at {values}. Run the cell to get its controls.",
        }
        return data, {"image/png": self.still[1]}


def explore(draw: Callable[..., Figure], **controls: Any) -> Explorer:
    """A control for each named parameter of `draw`, starting at that parameter's default.

    (low, high) or (low, high, step) makes a slider, a list a menu, a bool a tick box, and a string
    a text field. A single value, unless it is "", is where its control starts.
    A widget is taken as it is.
    """
    parameters = inspect.signature(draw).parameters
    if unknown := sorted(controls.keys() - parameters.keys()):
        raise TypeError(f"The drawing function has no parameter {unknown[0]!r}")
    return Explorer(draw, {name: _control(parameters[name], controls[name]) for name in controls})


def _control(parameter: inspect.Parameter, kind: Any) -> Any:
    control = ipywidgets.interactive.widget_from_abbrev(kind)
    if control is None:
        raise TypeError(f"No control can be made of {parameter.name}={kind!r}")
    starts_itself = control is kind or (isinstance(kind, str | int | float) and kind != "")
    if not starts_itself and parameter.default is not parameter.empty:
        control.value = parameter.default
    control.description = control.description or parameter.name.replace("_", " ")
    control.style.description_width = "initial"
    if control is not kind and isinstance(control, ipywidgets.Text):
        control.layout.width = "40em"  # room for an index expression
    if control.has_trait("continuous_update"):
        control.continuous_update = False  # a drawing takes longer than a drag or a keystroke
    return control

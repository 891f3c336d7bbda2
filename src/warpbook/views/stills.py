"""Store an explorer as its picture. Without its kernel a widget shows an error in its place."""

from typing import Any

WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def keep_stills(notebook: Any) -> None:
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            if "image/png" in output.get("data", ()):
                output["data"].pop(WIDGET_MIME_TYPE, None)


def before_saving(model: dict[str, Any], **_: object) -> None:
    """A `pre_save_hook` for Jupyter's server."""
    if model.get("type") == "notebook" and model.get("content"):
        keep_stills(model["content"])

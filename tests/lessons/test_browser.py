"""A reader's first quarter of an hour, in JupyterLab in headless Chromium."""

import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pytest

from warpbook.commands.lab import FIRST_LESSON
from warpbook.lessons import exercises
from warpbook.paths import WORKBOOK

playwright = pytest.importorskip("playwright.sync_api")
expect, sync_playwright = playwright.expect, playwright.sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # all cells are in the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
PATIENCE_SECONDS = 240  # reached only by a failure

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")


@pytest.fixture
def lab_address(tmp_path):
    """`warpbook lab` on a new copy of the workbook, with none of the user's Jupyter settings."""
    for name, settings in SETTINGS.items():
        file = tmp_path / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings), encoding="utf-8")
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    homes += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in homes}
    command = [sys.executable, "-m", "warpbook", "lab", str(tmp_path / "my workbook")]
    command += ["--no-browser", "--allow-root", "--ip", "127.0.0.1", "--port", "0"]
    command += ["--LabApp.extension_manager=readonly"]  # the usual one asks PyPI
    server = subprocess.Popen(command, env=environment)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not any(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
        (file,) = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
        yield "{url}?token={token}".format(**json.loads(file.read_bytes()))
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def page(lab_address):
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.goto(lab_address)
        yield page
        browser.close()


def choose(page, menu, item):
    page.locator(".lm-MenuBar-item").get_by_text(menu, exact=True).click()
    page.locator(".lm-Menu-item").get_by_text(item, exact=True).click()


def test_the_first_lesson_runs_responds_and_gets_solved(page):
    notebook = page.locator(".jp-NotebookPanel")
    expect(notebook.locator("h1")).to_contain_text("A first kernel")
    expect(notebook.locator(".jp-Notebook-ExecutionIndicator")).to_have_attribute(
        "data-status", "idle"
    )

    saved = nbformat.read(WORKBOOK / FIRST_LESSON, as_version=4).cells
    count = sum(cell.cell_type == "code" for cell in saved)
    prompts = notebook.locator(".jp-CodeCell .jp-InputPrompt")
    choose(page, "Edit", "Clear Outputs of All Cells")
    expect(prompts).to_have_text(["[ ]:"] * count)
    choose(page, "Run", "Run All Cells")
    errors = notebook.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
    expect(prompts.last.filter(has_text=f"[{count}]").or_(errors).first).to_be_attached()
    assert errors.all_inner_texts() == []

    picture = notebook.locator("img.widget-image")
    expect(picture).not_to_have_js_property("naturalHeight", 0)
    one_row = picture.evaluate("image => image.naturalHeight")
    notebook.locator(".widget-dropdown select").first.select_option("down_columns")
    page.wait_for_function(
        "([image, height]) => image.naturalHeight > height", arg=[picture.element_handle(), one_row]
    )

    cell = notebook.locator(".jp-CodeCell", has_text='lessons.check("00_add")')
    expect(cell).to_contain_text("Not yet")
    cell.get_by_role("link", name="exercises/00_add.cu").click()
    editor = page.locator(".jp-FileEditor .cm-content")
    expect(editor).to_contain_text("Your code")
    tab = page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab")
    editor.fill(exercises.find("00_add").solution.read_text(encoding="utf-8"))
    expect(tab.and_(page.locator(".jp-mod-dirty")).filter(has_text="00_add.cu")).to_have_count(1)
    editor.press("ControlOrMeta+s")
    expect(tab.and_(page.locator(".jp-mod-dirty")).filter(has_text="00_add.cu")).to_have_count(0)
    tab.filter(has_text="00_start.ipynb").click()
    cell.locator(".cm-content").click()
    page.keyboard.press("Shift+Enter")
    expect(cell).to_contain_text("00_add passes")

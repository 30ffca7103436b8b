"""The playground in a real JupyterLab, on loopback."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from tests.site import watching


@pytest.fixture
def lab(tmp_path):
    source = "from minigrad import viz\nviz.Playground()"
    probe = "import asyncio\nprint('loops:', str(asyncio.all_tasks()).count('._train'))"
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code) for code in (probe, source)],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, tmp_path / "play.ipynb")
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    homes = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "RUNTIME")
    }
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | homes,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        pattern = r"(http://127.0.0.1:\d+/lab)(\?token=\w+)"
        found = next(m for line in server.stderr if (m := re.search(pattern, line)))
        yield f"{found[1]}/tree/play.ipynb{found[2]}"
        server.kill()  # asked politely, it may wait for ever on a thread of its own


def test_training_xor_and_running_the_cell_again(browser, lab):
    page = browser.new_page(viewport={"width": 1100, "height": 1300})
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
    page.goto(lab)
    expect.set_options(timeout=60_000)
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    status = watching.status(page)

    def run(cell):
        page.locator(".jp-Cell .cm-content").nth(cell).press("Control+Enter")

    run(1)
    watching.train_xor(page)
    page.get_by_label("Task").select_option("3D orbit")  # while it trains
    expect(status).to_contain_text(re.compile(r"PSNR 2\d\.\d dB"))
    run(0)
    expect(page.get_by_text("loops: 1")).to_be_visible()
    run(1)
    expect(status).to_contain_text("Step 0 ")
    run(0)
    expect(page.get_by_text("loops: 0")).to_be_visible()
    page.close()

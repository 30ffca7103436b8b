"""What JupyterLab and JupyterLite must both show of the playground."""

import re

from playwright.sync_api import expect

PATIENCE = 120_000  # milliseconds


def status(page):
    return page.locator(".jp-OutputArea [role=status]")


def train_xor(page):
    """Press Train, and see the loss fall from its start to almost nothing."""
    expect(status(page)).to_contain_text("Step 0 ", timeout=PATIENCE)
    assert float(re.search(r"loss (\S+)", status(page).inner_text())[1]) > 0.1
    page.get_by_role("button", name="Train", exact=True).click()
    expect(status(page)).to_contain_text(re.compile(r"loss \S+e-"), timeout=PATIENCE)

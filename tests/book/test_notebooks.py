"""What nbval does not look at: alt text, stray outputs and switched-off checks."""

import re
from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "book").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(path):
    notebook = nbformat.read(path, 4)
    stored = notebook.metadata.widgets["application/vnd.jupyter.widget-state+json"][
        "state"
    ]
    for cell in notebook.cells:
        assert not re.search(r"nbval.(ignore|skip)", str(cell), re.IGNORECASE)
        if cell.cell_type == "markdown":
            assert "```{" not in cell.source, "JupyterLab shows directives as raw text"
            continue
        assert cell.execution_count, "run `make refresh`"
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr", output.text
            kinds = output.get("data", {})
            if any(kind.startswith("image/") for kind in kinds):
                assert cell.metadata["mystnb"]["image"]["alt"]
            if WIDGET in kinds:
                assert kinds[WIDGET]["model_id"] in stored, "run `make refresh`"

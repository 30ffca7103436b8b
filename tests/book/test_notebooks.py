"""What nbval does not look at: alt text, stray outputs and switched-off checks."""

import ast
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


def names(source, context):
    """The names that a cell binds (ast.Store) or reads (ast.Load)."""
    nodes = list(ast.walk(ast.parse(source)))
    found = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is context}
    if context is ast.Store:
        found |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
        found |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    return found


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_visible_code_uses_nothing_that_only_folded_code_defines(path):
    shown, folded = set(), set()
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code" and "hide-input" in cell.metadata.get("tags", []):
            folded |= names(cell.source, ast.Store)
        elif cell.cell_type == "code":
            shown |= names(cell.source, ast.Store)
            assert not names(cell.source, ast.Load) & folded - shown

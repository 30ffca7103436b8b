"""Paste each solution into its chapter, as a reader would, and run its check."""

import ast
import functools
import re
from pathlib import Path

import nbformat
import pytest

from minigrad.exercises import check

BOOK = Path(__file__).parents[2] / "book"
CHAPTERS = {int(path.name[:2]): path for path in sorted(BOOK.glob("[0-9]*.ipynb"))}

# For each exercise: text in its solution, a plausible slip, and the hint that it earns.
SLIPS = {
    "1.1": ('"s": 12', '"s": 6', "s is used twice"),
    "1.2": ("1 - y**2", "1 - x.data**2", "Square tanh(x)"),
    "1.3": ("range(-8, 1)", "[-5]", "rounding dominates"),
    "1.4": (
        "sum(slope * rates[u] for u, slope in pairs)",
        "sum(rates[u] for u, _ in pairs)",
        "slope × the input's rate",
    ),
    "1.5": ("if waiting[x] == 0:", "if x not in ready:", "before its last share"),
    "2.1": ("[-1, -9, -90, 100]", "[1, 9, 90, -100]", "signs are swapped"),
    "2.2": ("/ out", "/ out.data", "Right to first order"),
    "2.3": (
        "mg.grad(lambda x: (mg.grad(f)(x) * v).sum())(x)",
        "mg.grad(f)(x) * v",
        "Take the gradient of",
    ),
    "2.4": (
        "p * mg.where(p > 0, p, 1).log()",
        "mg.where(p > 0, p * p.log(), 0)",
        "NaN",
    ),
    "2.5": ("pattern[group] &", "pattern[group[0]] &", "every row of its group"),
    "3.1": ("[[60], [60]]", "[60, 60]", "keep the stretched axis"),
    "3.2": ("(-1, count).sum(axis=1)", "(count, -1).sum(axis=0)", "np.tile"),
    "3.3": ("np.add.at(out, rows, grad)", "out[rows] += grad", "repeated index"),
    "3.4": (", keepdims=True", "", "keepdims"),
    "3.5": ("a_bar[in_a] +=", "a_bar[in_a] =", "add up its shares"),
    "4.1": ("[[6, 8], [0, 0]]", "[[7, 8], [0, 0]]", "Transpose B"),
    "4.2": ("(dG + dG.T)", "(2 * dG)", "symmetric"),
    "4.3": ("bqd,bqk->bkd", "bqd,bqk->bqd", "Swap K's letters"),
    "4.4": ("A[:, :, None] * dC[:, None, :]", "A.T @ dC", "Keep the index i"),
    "4.5": ("np.eye(length)", "np.ones((length, length))", "only the diagonal"),
    "5.1": ("400, 6400", "400, 3200", "keeps the last 50"),
    "5.2": ("j < M - 3", "j < M", "reads past the end"),
    "5.3": (
        "k in range(K):\n            for j in range(M)",
        "j in range(M):\n            for k in range(K)",
        "walks down a column",
    ),
    "5.4": ("= 16", "= 8", "a larger tile fits too"),
    "5.5": ("columns if i < rows else 0", "columns", "last row or column"),
    "6.1": ("[[1], [1]]", "[[1], [-1]]", "each sign its own column"),
    "6.2": ("z * s * (1 - s)", "s * (1 - s)", "A factor z is missing"),
    "6.3": ("0.1 * z", "0.1", "not with 0.1"),
    "6.4": ("p / len(labels)", "p", "The mean divides by N"),
    "6.5": ("T.size", "len(T)", "over every entry"),
    "7.1": ("2 / 101", "0.01", "one weight lags"),
    "7.2": ('"Adam": 0.1', '"Adam": 1', "what happens to m / √v"),
    "7.3": ('state.get("v", 0) + g**2', "g**2", "v is forgotten"),
    "7.4": (", weights=sizes", "", "short last batch"),
    "7.5": ("model.load_state_dict(saved)", "pass", "Go back to the best"),
    "8.1": ("[1, 2, 10, 20, 0]", "[1, 2, 10, 20]", "in no window"),
    "8.2": ("12", "7", "pooling doubles it"),
    "8.3": ("[:, :, ::-1, ::-1]", "", "Reverse the filter"),
    "8.4": ("across] +=", "across] =", "gradients add"),
    "9.1": ("[[1, 2], [-6, 2]]", "[[0.5, 1], [-3, 1]]", "Multiply by N"),
    "9.2": ("->noi", "->ntoi", "Keep the sum over T"),
    "9.3": ("unit @ unit.T", "flat @ flat.T", "Divide by the two lengths"),
    "9.4": ("before[:, None, :]", "after[:, None, :]", "the h from before"),
    "10.1": ("(4, 5, 7)", "(7, 4, 5)", "move it to out_axes"),
    "10.2": (" if axis >= 0 else axis", "", "counts from the end"),
    "10.3": ("(A, B)", "(A, B).T", "The outer vmap"),
    "10.4": ("mg.maximum(", "max(", "reads a traced value"),
    "10.5": ("if axis >= 0:", "if axis:", "negative axis"),
    "11.1": ("[-0.8, 2.6]", "[0, 3]", "not entry by entry"),
    "11.2": (" + 1", "", "leaves out the bias"),
    "11.3": ("most_steps = low", "most_steps = high", "over the budget"),
    "11.4": ("X @ X.mT + 1", "X @ X.mT", "includes the bias"),
    "12.1": ("= 3", "= 4", "Both go"),
    "12.2": ("np.array(number)", "number", "a new trace"),
    "12.3": ("len(alive))", "len(alive) - 1)", "still alive"),
    "12.4": ("if name in needed:", "if True:", "Drop dead lines"),
    "13.1": ("6 * 122", "122", "That is one tile"),
    "13.2": ("following, -1, this", "this, -1, following", "signs are swapped"),
    "13.3": ("cgra.Carry(0)", "0", "only the last term"),
    "13.4": ("4096", "8192", "cannot pool"),
    "13.5": ("sums.copy()", "sums", "Keep a copy"),
    "14.1": ("(56, 96)", "(96, 56)", "high lane is A's"),
    "14.2": ("Carry(-8), 8", "Carry(-8, restart=True), 8", "never restarts"),
    "14.3": ("Carry(0, restart=True)", "Carry(0)", "must restart"),
    "14.4": ("17", "34", "only half"),
    "14.5": ("at.high", "at.low", "steps down by 4 * W"),
    "15.1": ("240", "30", "intensity at the corner"),
    "15.2": ("dCt, transpose_b=True", "dCt.T", "had to copy"),
    "15.3": ("120 * 60", "4 * 120 * 60", "once for all four chips"),
    "15.4": ("cost.seconds", 'cost.phases["exec"]', "the whole cost"),
    "15.5": ('2 if name == "C" else 1', "1", "drained too"),
    "16.1": ("6.0", "3.0", "by four"),
    "16.2": ("(1 - down) * top + down", "down * top + (1 - down)", "two shares"),
    "16.3": (".sum()", ".mean()", "Use the sum"),
    "16.4": ("astype(np.int64), n - 1)", "astype(np.int64), n)", "far edge"),
    "17.1": ("-0.6, -0.8", "-3, -4", "Divide by the radius"),
    "17.2": ("2 * np.pi", "np.pi", "do not meet"),
    "17.3": ("(0, -40, 50)", "(200, -40, 50)", "not blue"),
    "17.4": ("lit * max", "max", "in shadow"),
    "18.1": ("-0.3", "0.1", "also hides"),
    "18.2": ("reversed(list", "(list", "farthest first"),
    "18.3": (" + after[-1] * background", "", "The background"),
    "18.4": ("distances[distances > 0]", "distances", "behind the origin"),
    "19.1": ("17, 4", "18, 4", "only one array"),
    "19.2": ("last >= first", "last > first", "overlap, and both"),
    "19.3": ("{entries[name]} = ", "{entries[name]} += ", "a second run"),
    "20.1": ("1.25, -3.5, 2.25", "0.625, -1.75, 1.125", "gradient that arrives"),
    "20.2": ('"tosp"', '"pots"', "The last letter"),
    "20.3": ("scores_bar / root", "scores_bar", "has a slope too"),
    "20.4": ("weight[len(cache)]", "weight[0]", "the vector for this place"),
    "21.1": ('"C": -1', '"C": 1', "The sign is wrong"),
    "21.2": ("(alike_in + 1)", "alike_in", "The bias has a gradient"),
    "21.3": (
        "np.add.at(credit, rows, rate * scores / len(rows))",
        "credit[rows] += rate * scores / len(rows)",
        "used twice",
    ),
}


@functools.cache
def code_cells(chapter):
    cells = nbformat.read(CHAPTERS[chapter], 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


STARTERS = {
    match[1]: source
    for chapter in CHAPTERS
    for source in code_cells(chapter)
    if (match := re.search(r'^check\("([\d.]+)"', source, re.MULTILINE))
}


def solution(number):
    page = (
        BOOK / "solutions" / CHAPTERS[int(number.split(".")[0])].with_suffix(".md").name
    )
    section = (
        page.read_text("utf-8").split(f"## Exercise {number}\n")[1].split("\n## ")[0]
    )
    return "".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL))


def is_a_tool(statement):
    """An import, a definition, or a dict of constants with its name in capitals."""
    if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Dict):
        return ast.unparse(statement.targets[0]).isupper()
    kinds = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef
    return isinstance(statement, kinds)


@pytest.fixture
def verdict(capsys):
    def run(number, answer=""):
        """Run the starter with `answer` above its check, given the chapter's tools."""
        namespace = {"__name__": __name__}
        for source in code_cells(int(number.split(".")[0])):
            if source not in STARTERS.values():
                tools = [s for s in ast.parse(source).body if is_a_tool(s)]
                exec(compile(ast.Module(tools, []), number, "exec"), namespace)
        starter, call = STARTERS[number].rsplit("check(", 1)
        exec(f"{starter}\n{answer}\ncheck({call}", namespace)
        return capsys.readouterr().out.removeprefix(f"Exercise {number}: ").strip()

    return run


@pytest.mark.parametrize("number", STARTERS)
def test_starter_solution_and_slip(number, verdict):
    right, wrong, hint = SLIPS[number]
    assert verdict(number) == "not attempted yet."
    assert verdict(number, solution(number)) == "correct."
    assert right in solution(number)
    said = verdict(number, solution(number).replace(right, wrong))
    assert said.startswith("not yet.")
    assert hint in said


def test_a_finite_difference_is_no_hessian_product(verdict):
    nudged = "(mg.grad(f)(x + 1e-4 * v) - mg.grad(f)(x - 1e-4 * v)) / 2e-4"
    answer = solution("2.3").replace(SLIPS["2.3"][0], nudged)
    assert "only give an estimate" in verdict("2.3", answer)


KERNEL_HINTS = ["ADD is for integers", "no offset", "Too few", "stores nothing"]


@pytest.mark.parametrize(
    ("number", "right", "wrong", "hint"),
    [
        (
            "13.2",
            '"FMA", following, -1, this',
            '"ADD", following, kernel.exe("FML", -1, this)',
            "ADD is for integers",
        ),
        ("13.2", "at, change", "None, change", "no offset"),
        ("13.2", "x + 4, at", "x + 4", "no offset"),
        ("13.2", "inner=count", "inner=count - 1", "Too few"),
        ("13.2", '"y"', '"out"', "stores nothing"),
        ("13.3", "inner=count", "inner=count - 1", "Too few"),
        ("14.2", '"FAD"', '"ADD"', "ADD is for integers"),
        ("14.3", "column, total", "None, total", "no offset"),
    ],
)
def test_slips_in_a_kernel_are_told_apart(number, right, wrong, hint, verdict):
    said = verdict(number, solution(number).replace(right, wrong))
    assert [each for each in KERNEL_HINTS if each in said] == [hint]


def test_a_wrong_kernel_is_shown_its_values(verdict):
    said = verdict("13.2", solution("13.2").replace("inner=count", "inner=count - 1"))
    assert said.splitlines()[1:] == [
        "With x = [3, 1, 4, 1, 5, 9, 2],",
        "  expected y = [-2, 3, -3, 4, 4, -7]",
        "  but got  y = [-2, 3, -3, 4, 4, nan]",
    ]


def test_the_first_kernel_is_the_same_if_each_cell_is_run_twice():
    cells = code_cells(13)
    writing = [s for s in cells if re.search(r"^\S.*kernel\.(exe|mop)\(", s, re.M)]
    namespace = {}
    for source in ["from minigrad import cgra", *sorted(2 * writing, key=cells.index)]:
        exec(source, namespace)
    ops = [x.op for x in namespace["kernel"].instructions]
    assert ops == ["ADD", "LDWR", "LDWR", "FMA", "STWR"]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_three_or_more(chapter):
    assert f"{chapter}.3" in STARTERS


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_one_that_is_real_work(chapter):
    answers = [solution(n) for n in STARTERS if n.startswith(f"{chapter}.")]
    lengths = [sum(bool(line.strip()) for line in a.splitlines()) for a in answers]
    assert max(lengths) >= 15


RECURSIVE_FORWARD = """
def forward_sweep(output, x):
    pairs = zip(output.inputs, output.slopes)
    return 1 if output is x else sum(forward_sweep(u, x) * s for u, s in pairs)
"""
EVERY_INPUT_FORWARD = """
def forward_sweep(output, x):
    rates = {}
    for node in topological_order(output):
        rates[node] = {node: 1.0}
        for u, slope in zip(node.inputs, node.slopes):
            for source, rate in rates[u].items():
                rates[node][source] = rates[node].get(source, 0) + rate * slope
    return rates[output][x]
"""
CALLS_BACKWARD = """
def forward_sweep(output, x):
    return backward(output)[x]
"""
RECURSIVE_BACKWARD = """
def forward_sweep(output, x):
    grads = {}
    pass_share(output, 1.0, grads)
    return grads[x]
"""


@pytest.mark.parametrize("answer", [RECURSIVE_FORWARD, EVERY_INPUT_FORWARD])
def test_any_forward_sweep_passes(answer, verdict):
    assert verdict("1.4", answer) == "correct."


@pytest.mark.parametrize("answer", [CALLS_BACKWARD, RECURSIVE_BACKWARD])
def test_a_backward_sweep_is_told_so(answer, verdict):
    assert "that is a backward sweep" in verdict("1.4", answer)


def test_check_never_raises(capsys):
    check("3.2", lambda grad, count: 1 / 0)
    check("3.2", lambda grad, count: None)
    check("99.1", 0)
    crash, forgot, unknown = capsys.readouterr().out.splitlines()
    assert "ZeroDivisionError" in crash
    assert "`return` missing" in forgot
    assert "no such exercise" in unknown

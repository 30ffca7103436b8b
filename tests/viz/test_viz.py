import base64
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import viz

MARKUP = '<script>"&\\N\x00'


def elements(drawing, tag):
    return ElementTree.fromstring(drawing._repr_svg_()).findall(f".//{{*}}{tag}")


def texts(drawing):
    return [element.text for element in elements(drawing, "text")]


def test_a_graph_shows_shapes_values_and_gradients(monkeypatch):
    monkeypatch.setenv("PATH", "")  # no system Graphviz
    x = mg.Tensor([1.0, 2.0], requires_grad=True)
    y = (x * x).sum() * 3
    drawing = viz.draw_graph(y, {"x": x, "y": y})
    assert texts(drawing) == [
        *("x (2,)", "[1 2]", "∇ [6 12]"),
        *("Mul (2,)", "[1 4]", "∇ [3 3]"),
        *("Sum", "5", "∇ 3"),
        *("constant", "3"),
        *("y = Mul", "15", "∇ 1"),
    ]
    assert len(elements(drawing, "polygon")) == 5  # x feeds Mul twice
    assert x.grad is None


def test_large_empty_and_untracked_tensors():
    x = mg.Tensor(np.arange(100.0), requires_grad=True)
    assert texts(viz.draw_graph(x[:0])) == [
        "leaf (100,)",
        "0 to 99",
        "Index (0,)",
        "empty",
    ]
    assert texts(viz.draw_graph(mg.Tensor(1.0))) == ["constant", "1"]


def test_a_huge_graph_is_refused():
    y = mg.Tensor(1.0, requires_grad=True)
    for _ in range(200):
        y = -y
    with pytest.raises(ValueError, match="201 nodes"):
        viz.draw_graph(y)


def test_text_stays_text():
    x = mg.Tensor(1.0, requires_grad=True)
    drawing = viz.draw_graph(x, {MARKUP: x})
    drawing.box(0, 0, 1, 1, colour='"><script>')
    assert texts(drawing)[0] == '<script>"&\\N '
    assert not elements(drawing, "script")


def test_source_is_the_code_that_runs():
    listing = viz.source(mg.exp, mg.Tensor.numpy)
    assert repr(listing).startswith("def exp(")
    assert "\ndef numpy(self)" in listing._repr_markdown_()


def test_a_flipbook_holds_a_frame_for_each_choice():
    import matplotlib.pyplot as plt

    def draw(letter, n):
        return (
            viz.Drawing(9, 9, "box") if n else plt.figure(figsize=(1, 1))
        ), letter * n

    book = viz.Flipbook(
        draw, viz.Menu("letter", "ab"), viz.Slider("n", range(3), start=2)
    )
    assert [frame["caption"] for frame in book.frames] == ["", "a", "aa", "", "b", "bb"]
    assert base64.b64decode(book.frames[0]["webp"])[8:12] == b"WEBP"
    assert (book.choice, plt.get_fignums()) == ([0, 2], [])


def test_too_many_frames_are_refused_before_drawing():
    with pytest.raises(ValueError, match="400 frames"):
        viz.Flipbook(None, *[viz.Slider("n", range(20))] * 2)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[viz\]"'):
        viz.draw_graph(mg.Tensor(1.0))


def test_a_placement_shows_its_clocks_values_and_keeps_names_as_text():
    kernel = mg.cgra.Kernel(2)
    at = kernel.exe("ADD", mg.cgra.Carry(-4), 4, name="<b>at")
    kernel.exe("FML", kernel.mop("LDWR", mg.cgra.Window("x", 2), at), 10)
    host, placement = mg.cgra.Host(), mg.cgra.Placement(kernel)
    trace = host.launch(placement, {"x": host.put([3, 7])}, stepped=True)
    svg = viz.draw_placement(placement, trace, trace[-1].clock)._repr_svg_()
    assert ">FML 70<" in svg
    assert ">&lt;b&gt;at<" in svg

"""Text in a `Live` widget: a box to type in, and two ways to answer (chapter 20)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.autograd.tensor import Array, as_tensor
from minigrad.support.arguments import whole_number
from minigrad.viz.drawing import LETTER_WIDTH, Drawing
from minigrad.viz.style import FORWARD, INK

VISIBLE = {" ": "␣", "\n": "↵"}


@dataclass(frozen=True)
class Prompt:
    """A box that the reader types in.

    Its last `length` letters arrive as a Tensor of their positions in `alphabet`,
    filled up at the end with -1. Other letters are left out, and the page says so.
    """

    label: str
    alphabet: str
    length: int
    start: str = ""

    def __post_init__(self) -> None:
        whole_number("length", self.length)
        if not {*self.start} <= {*self.alphabet}:
            raise ValueError(
                f"{self.label!r} starts with a letter not in its alphabet."
            )

    def tokens(self) -> Array:
        """What arrives at the start."""
        typed = [self.alphabet.index(c) for c in self.start[-self.length :]]
        return np.array(typed + [-1] * (self.length - len(typed)), np.int32)


class Bars(Drawing):
    """The `top` largest of some chances (N,), each with its label."""

    def __init__(self, chances: Any, labels: Sequence[str], top: int = 5) -> None:
        x, top = as_tensor(chances) * 1.0, whole_number("top", top)
        if x.shape != (len(labels),):
            raise ValueError(f"Bars got {len(labels)} labels for shape {x.shape}.")
        names = [VISIBLE.get(label, label) for label in labels]
        self.live = {"kind": "bars", "names": names, "top": top, "moving": [x]}
        super().__init__(480, 30 * min(top, len(x)) + 10, "The largest chances")
        for row, k in enumerate(np.argsort(-x.array, kind="stable")[:top]):
            y, length = 20 + 30 * row, 330 * float(x.array[k])
            self.text(70, y, names[k], size=17, anchor="end", mono=True)
            self.box(80, y - 10, length, 20, FORWARD, 1, 0)
            self.text(88 + length, y, f"{x.array[k]:.0%}", size=17, anchor="start")


class Highlights(Drawing):
    """A text once for each label, its letters shaded by a row of `weights`, 0 to 1.

    In a `Live`, the text is what the reader has typed in its `Prompt`, and `text` is
    for the still.
    """

    def __init__(self, weights: Any, labels: Sequence[str], text: str = "") -> None:
        x = as_tensor(weights) * 1.0
        if x.ndim != 2 or len(x) != len(labels) or x.shape[1] < len(text):
            raise ValueError(
                f"Highlights needs a row for each of {len(labels)} labels, and a "
                f"weight for each of {len(text)} letters, not shape {x.shape}."
            )
        self.live = {"kind": "highlights", "names": list(labels), "moving": [x]}
        size = min(24, 460 / LETTER_WIDTH / max(len(text), 1))
        super().__init__(480, 58 * len(x) + 6, f"Shaded letters: {', '.join(labels)}")
        for row, label in enumerate(labels):
            self.text(10, 16 + 58 * row, label, size=17, anchor="start")
            for k, letter in enumerate(text):
                left, step = 10 + size * LETTER_WIDTH * k, size * LETTER_WIDTH
                shade = float(np.clip(x.array[row, k], 0, 1))
                self.box(left, 28 + 58 * row, step, 28, FORWARD, shade, 0)
                shown, ink = letter.replace("\n", "↵"), "white" if shade > 0.7 else INK
                self.text(left + step / 2, 42 + 58 * row, shown, ink, size, mono=True)

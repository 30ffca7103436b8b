"""A radiance field for photographs, with no edge to it ("A scene of your own").

All of space is squeezed into a cube, and samples go where a rough guess puts the
surface. Both ideas are from Barron and others, Mip-NeRF 360 (2022).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minigrad import nn, ops
from minigrad.autograd.mode import no_grad
from minigrad.autograd.tensor import Array, Tensor, as_tensor
from minigrad.ops.random import stream
from minigrad.render.fields.field import Run
from minigrad.render.fields.grids import interpolate
from minigrad.render.fields.network import Network
from minigrad.render.fields.radiance import RadianceField
from minigrad.render.fields.volume import Rendered, composite, reached

CELLS = 64  # along each side of the rough map of density, and along a ray through it
ANYWHERE = 0.2  # the weight of the samples that ignore the map, so that it can improve
# Lengths are in sides of the box. A ray starts NEAR its camera, and has marks from 0 to
# END. Up to EVEN they are lengths, and the rest stand for all the way to infinity.
NEAR, EVEN, END = 0.2, 1.8, 2.4


class UnboundedField(RadianceField):
    """A `RadianceField` that goes on beyond `bounds`, in less and less detail.

    A camera sees nothing within a fifth of the box's side. `survey` finds where a ray's
    `samples` are best spent.
    """

    version = 2

    def __init__(
        self,
        network: Network,
        bounds: ArrayLike,
        background: ArrayLike = 1.0,
        samples: int = 64,
    ) -> None:
        super().__init__(network, bounds, background, samples)
        even = np.ones((1, (CELLS + 1) ** 3), np.float32)
        # The density that `survey` has lately found around each corner of the map.
        self.densest = nn.Parameter(even, requires_grad=False)

    def query(self, points: ArrayLike) -> tuple[Tensor, Tensor]:
        """The density (...) and the colour (..., 3) at `points` (..., 3), anywhere.

        Far from the box, a density is for a squeezed length, and so is too great.
        """
        density, colour = _meaning(self.network(_squeezed(self._local(points))))
        return density / self.side, colour

    def look(self, origins: Array, directions: Array, jitter: bool = False) -> Rendered:
        """Render rays (N, 3). The `depth` is that of the mean mark along each."""
        place = self._jitter(len(origins)) if jitter else 0.5
        seen, _ = self._look(origins, directions, place)
        return seen._replace(depth=self.side * _length(seen.depth))

    def shade(self, origins: ArrayLike, directions: ArrayLike) -> Tensor:
        seen, edges = self._look(origins, directions, 0.5)
        return self._with_depth(seen, self.side * _length(reached(seen, edges)))

    def prepare(self, x: Array, run: Run) -> tuple[Any, ...] | None:
        plain = type(self) is UnboundedField
        return (x[:, :3], x[:, 3:], self._jitter(len(x))) if plain else None

    def predict(self, *prepared: Any) -> Tensor:
        return self._look(*prepared)[0].colour

    def _survey(self, run: Run) -> None:
        """Update the rough map, from one random point near each of its corners."""
        corners = np.indices((CELLS + 1,) * 3, np.float32).reshape(3, -1).T[:, ::-1]
        nearby = corners + stream().random(corners.shape, np.float32) - 0.5
        with no_grad():
            parts = np.split(nearby / CELLS - 0.5, 25)
            found = np.concatenate([run(self._density, x).data for x in parts])
        self.densest.data = (self.densest.data + found) / 2

    def _pixels(self, origins: Array, directions: Array) -> Array:
        return self.shade(origins, directions).numpy()

    def _density(self, squeezed: ArrayLike) -> Tensor:
        return _meaning(self.network(squeezed))[0]

    def _local(self, points: ArrayLike) -> Tensor:
        centre: Array = self.bounds.mean(0).astype(np.float32)
        return (as_tensor(points).astype(np.float32) - centre) / self.side

    def _look(
        self, origins: ArrayLike, directions: ArrayLike, place: ArrayLike
    ) -> tuple[Rendered, Tensor]:
        """With a sample at `place` within each slab. It also gives the slabs' edges."""
        starts = self._local(origins)[:, None]
        ways = as_tensor(directions).astype(np.float32)[:, None]
        edges = self._edges(starts, ways)
        t = _length(edges[:, :-1] + (edges[:, 1:] - edges[:, :-1]) * place)[..., None]
        raw = self.network(_squeezed(starts + t * ways))
        # Rays crowd together near a camera, and would teach fog there before anything
        # else is learned. This keeps the values and weakens their gradients, as in
        # Philip and Deschaintre, Floaters No More (2023).
        heed = ops.minimum(t / 1.5, 1) ** 2
        raw = heed * raw + (1 - heed) * raw.detach()
        return composite(*_meaning(raw), edges, self.background), edges

    def _edges(self, starts: Tensor, ways: Tensor) -> Tensor:
        """Marks that cut each ray into slabs of equal weight, by the rough map."""
        middles = END * (np.arange(CELLS, dtype=np.float32)[:, None] + 0.5) / CELLS
        places = _squeezed(starts + _length(as_tensor(middles)) * ways)
        guess = interpolate(self.densest, places.reshape(-1, 3).T + 0.5, CELLS)
        # No one cell may hide what is behind it: the ray may only be passing close by.
        thickness = ops.minimum(guess.reshape(-1, CELLS) * (END / CELLS), 0.5)
        share = ops.exp(-ops.cumsum(thickness, -1)) * (ops.exp(thickness) - 1) + 1e-6
        share = share / share.sum(-1, keepdims=True) + ANYWHERE / CELLS
        before = (ops.cumsum(share, -1) - share)[:, None]
        wanted = np.linspace(0, 1 + ANYWHERE, self.samples + 1, dtype=np.float32)
        # An edge lies beyond all of some cells, and a part of one.
        passed = ops.clip((wanted[:, None] - before) / share[:, None], 0, 1)
        return END * passed.mean(-1)


def _meaning(raw: Tensor) -> tuple[Tensor, Tensor]:
    """The density per side of the box, which starts as a thick fog, and the colour."""
    density = ops.exp(ops.minimum(raw[..., 3] + 1, 12))
    return density, nn.functional.sigmoid(raw[..., :3])


def _length(marks: Tensor) -> Tensor:
    beyond = (NEAR + EVEN) * (END - EVEN) / ops.maximum(END - marks, 1e-4)
    return ops.where(marks < EVEN, NEAR + marks, beyond)


def _squeezed(points: Tensor) -> Tensor:
    """The box becomes the cube to ±1/4, and the rest of space a shell out to ±1/2."""
    reach = ops.maximum(2 * abs(points).max(-1, keepdims=True), 1)
    return points * ((1 - 0.5 / reach) / reach)

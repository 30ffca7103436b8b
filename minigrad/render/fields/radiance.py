"""A scene as a density and a colour at every point of a box (chapter 18)."""

import math
import warnings
from operator import call
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minigrad import nn, ops
from minigrad.autograd.mode import no_grad
from minigrad.autograd.tensor import Array, Tensor, as_tensor
from minigrad.ops.indexing import ARRAY, Scatter
from minigrad.ops.random import stream
from minigrad.render.checks import triple
from minigrad.render.fields.field import Field, Run
from minigrad.render.fields.grids import Cell, Corners
from minigrad.render.fields.network import Network
from minigrad.render.fields.volume import (
    Rendered,
    composite,
    reached,
    through_box,
)
from minigrad.render.pixels import Size, dimensions, paint
from minigrad.render.tracing.camera import Camera
from minigrad.support.arguments import whole_number

CELLS = 32  # along each side of the map of empty space
EMPTY = 0.3  # densities, per side of the box, that the map takes for nothing


class RadianceField(Field):
    """The network gives red, green, blue and density, the same from every direction.

    `bounds` is a box around all that is to be seen: its two opposite corners, or two
    numbers for a cube, or one number h for the cube from -h to h. Each ray takes
    `samples` samples inside it, less those that fall where `survey` has found nothing.
    """

    settings = ("bounds", "background", "samples")

    def __init__(
        self,
        network: Network,
        bounds: ArrayLike,
        background: ArrayLike = 1.0,
        samples: int = 64,
    ) -> None:
        super().__init__(network)
        self._expect(3, (4,))
        self.bounds, self.samples = _box(bounds), whole_number("samples", samples)
        self.background = triple("background", background, grey=True)
        unknown = np.full(CELLS**3, np.inf, np.float32)
        # The greatest density that `survey` has lately found in each cell.
        self.densest = nn.Parameter(unknown, requires_grad=False)

    @property
    def side(self) -> float:
        """The length of the box's longest side."""
        return float(np.ptp(self.bounds, axis=0).max())

    def query(self, points: ArrayLike) -> tuple[Tensor, Tensor]:
        """The density (...) and the colour (..., 3) at `points` (..., 3) in the box."""
        low, high = self.bounds
        return self._at(np.subtract(points, (low + high) / 2) / (high - low))

    def _at(self, places: Any) -> tuple[Tensor, Tensor]:
        """The same, with the box running from -0.5 to 0.5."""
        raw = self.network(places)
        # Through exp, a small change can turn thin fog into a solid wall.
        per_side = ops.exp(ops.minimum(raw[..., 3], 12))
        return per_side / self.side, nn.functional.sigmoid(raw[..., :3])

    def look(self, origins: Array, directions: Array, jitter: bool = False) -> Rendered:
        """Render rays (N, 3), whose directions have length 1."""
        place = self._jitter(len(origins)) if jitter else 0.5
        places, kept, edges = (x.data for x in self._march(origins, directions, place))
        low, high = self.bounds
        density, colour = self.query(
            (low + high) / 2 + (high - low) * places[:, kept].T
        )
        return composite(
            _unpack(density, kept), _unpack(colour, kept), edges, self.background
        )

    def shade(self, origins: ArrayLike, directions: ArrayLike) -> Tensor:
        """Colour and depth (N, 4) of rays (N, 3), in ops alone, so that it compiles."""
        places, kept, edges = self._march(origins, directions, 0.5)
        density, colour = self._at(places.transpose(1, 2, 0))
        seen = composite(ops.where(kept, density, 0), colour, edges, self.background)
        return self._with_depth(seen, reached(seen, edges))

    @staticmethod
    def _with_depth(seen: Rendered, depth: Tensor) -> Tensor:
        depth = ops.where(seen.opacity > 0.5, depth, np.inf)
        return ops.concatenate([seen.colour, depth[:, None]], 1)

    def _jitter(self, count: int) -> Array:
        return stream().random((count, self.samples), np.float32)

    def _march(
        self, origins: ArrayLike, directions: ArrayLike, place: ArrayLike
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Cut N rays into S slabs, with a sample at `place` within each.

        It gives the samples (3, N, S), in a box from -0.5 to 0.5; which of them are
        worth a look; and the slabs' edges.
        """
        low, high = self.bounds
        starts = ((as_tensor(origins) - low) / (high - low)).T[..., None]  # 0 to 1
        ways = (as_tensor(directions) / (high - low)).T[..., None]
        ways = ops.where(ways == 0, 1e-30, ways)
        first, second = -starts / ways, (1 - starts) / ways
        near, far = ops.minimum(first, second).max(0), ops.maximum(first, second).min(0)
        hits = far > ops.maximum(near, 0)
        near, far = ops.where(hits & (near > 0), near, 0), ops.where(hits, far, 0)
        width = (far - near) / self.samples
        # From here on there are many numbers, and none is far from the box.
        entry, stride, near, width = (
            x.astype(np.float32)
            for x in (starts + near * ways, width * ways, near, width)
        )
        slabs = np.arange(self.samples + 1, dtype=np.float32)
        places = entry + (slabs[:-1] + as_tensor(place, np.float32)) * stride
        x, y, z = Cell(CELLS)(places * CELLS)
        number = ((x * CELLS + y) * CELLS + z).reshape(1, -1)
        cell = Corners(CELLS**3, CELLS**3 + 1)(number)[0].reshape(x.shape)
        return places - 0.5, hits & (self.densest[cell] > EMPTY), near + width * slabs

    def forward(self, x: ArrayLike) -> Tensor:
        """The colours of rays (N, 6), origin first, with samples at random."""
        rays = np.asarray(x)
        return self.look(rays[:, :3], rays[:, 3:], jitter=True).colour

    def prepare(self, x: Array, run: Run) -> tuple[Any, ...] | None:
        if type(self) is not RadianceField:
            return None
        rays = x[:, :3], x[:, 3:], self._jitter(len(x))
        places, kept, edges = (x.data for x in run(self._march, *rays))
        # Pad to 2 or 3 times a power of two. The extra points go to a spare slot.
        slots = np.flatnonzero(kept)
        unit = 2 ** max(len(slots).bit_length() - 2, 10)
        extra = -len(slots) % unit if len(slots) else unit
        slots = np.concatenate([slots, np.full(extra, kept.size)])
        return places.reshape(3, -1).take(slots, 1, mode="clip").T, slots, edges

    def predict(self, *prepared: Any) -> Tensor:
        places, slots, edges = prepared
        shape = len(edges), self.samples

        def in_slots(x: Tensor) -> Tensor:
            spread = Scatter((ARRAY,), (math.prod(shape) + 1, *x.shape[1:]))(x, slots)
            return spread[:-1].reshape(*shape, *x.shape[1:])

        density, colour = map(in_slots, self._at(places))
        return composite(density, colour, edges, self.background).colour

    def survey(self) -> None:
        """Update the map of empty space, from one random point in each of its cells."""
        self._survey(call)

    def _survey(self, run: Run) -> None:
        low, high = self.bounds
        corners = np.indices((CELLS,) * 3).reshape(3, -1).T
        cells = corners + stream().random(corners.shape)
        with no_grad():
            density = run(self.query, low + cells / CELLS * (high - low))[0].data
        before = np.nan_to_num(self.densest.data, posinf=0)
        self.densest.data = np.maximum(density * self.side, 0.7 * before, dtype="f")

    def render(self, camera: Camera, size: Size) -> Array:
        """Float32 (height, width, 3). `size` is one number or those two."""
        return self._view(camera, size)[..., :3].copy()

    def depth(self, camera: Camera, size: Size) -> Array:
        """(height, width): the distance at which a ray is half blocked, or infinity."""
        return self._view(camera, size)[..., 3].copy()

    def _view(self, camera: Camera, size: Size) -> Array:
        height, width = dimensions(size)
        away = np.linalg.norm(camera.position - self.bounds.mean(0))
        if self.side < 0.05 * away * np.tan(np.radians(camera.fov_degrees) / 2):
            warnings.warn(
                f"This camera is {away:.3g} units from a scene {self.side:.3g} across, "
                "and sees next to nothing. render.tour(cameras) gives nearer ones.",
                stacklevel=3,
            )

        def pixels(points: Array) -> Array:
            with no_grad():
                return self._pixels(*camera.rays(points, height / width))

        return paint(size, pixels, max(2**16 // self.samples, 1))

    def _pixels(self, origins: Array, directions: Array) -> Array:
        seen = self.look(origins, directions)
        near, far = through_box(origins, directions, self.bounds)
        slab = (seen.transmittance.data > 0.5).sum(-1) - 0.5
        depth = near + (far - near) * slab / self.samples
        return self._with_depth(seen, as_tensor(depth)).numpy()


def checked_field(field: RadianceField) -> RadianceField:
    if not isinstance(field, RadianceField):
        raise TypeError(
            f"Expected what fit_volume returns, not {type(field).__name__}."
        )
    return field


def _unpack(values: Tensor, kept: Array) -> Tensor:
    """Put `values` back where `kept` is true, with zeros elsewhere."""
    return Scatter((ARRAY,), (*kept.shape, *values.shape[1:]))(values, kept)


def _box(bounds: ArrayLike) -> Array:
    box = np.asarray(bounds, float)
    box = np.array([-box, box]) if box.ndim == 0 else box
    box = np.repeat(box[:, None], 3, 1) if box.ndim == 1 else box
    if box.shape != (2, 3) or not np.isfinite(box).all() or (box[0] >= box[1]).any():
        raise ValueError(
            "bounds is a low corner and a high corner, such as ((-1, 0, -1), (1, 2, "
            f"1)), or (-1, 1) for a cube; not {bounds!r}."
        )
    return box

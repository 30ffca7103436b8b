"""A ray tracer that follows many rays at once (chapter 17)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.tensor import Array
from minigrad.render.checks import triple
from minigrad.render.pixels import Size, centres, dimensions, paint
from minigrad.render.tracing.camera import Camera, dot, unit
from minigrad.render.tracing.solids import Floor, Sphere
from minigrad.support.arguments import whole_number

FAINTEST = 0.01  # a ray whose red, green and blue shares add up to less is dropped


class Rays(NamedTuple):
    """A row for each. The columns lie whole in memory, so NumPy's loops are long."""

    origins: Array
    directions: Array
    shares: Array  # how much of each colour that it sees reaches the eye
    pixels: Array

    def only(self, rows: Array) -> "Rays":
        return Rays(*(part.T.take(rows, -1).T for part in self))


@dataclass(frozen=True)
class Scene:
    """Objects under a distant light, which lies in the direction `light`.

    A matte surface with normal n gives its colour times `min(1, ambient + max(0,
    n·l))`, or times `ambient` in a shadow. A ray that has bounced `bounces` times sees
    no further.
    """

    objects: Sequence[Sphere | Floor]
    light: ArrayLike = (50, 60, -50)
    ambient: float = 0.2
    background: ArrayLike = 0.5
    bounces: int = 5

    def __post_init__(self) -> None:
        object.__setattr__(self, "objects", tuple(self.objects))
        whole_number("bounces", self.bounces, least=0)
        triple("background", self.background, grey=True)
        if not any(triple("light", self.light)):
            raise ValueError("light is a direction, so it cannot be (0, 0, 0).")

    def render(self, camera: Camera, size: Size, antialias: int = 1) -> Array:
        """Float32 (height, width, 3), not clamped. `size` is one number or those two.

        Each pixel is the mean of a square of `antialias` by `antialias` rays.
        """
        height, width = dimensions(size)
        n = whole_number("antialias", antialias)
        nudges = centres(n) / (width, height)  # a small picture within each pixel

        def colours(points: Array) -> Array:
            rays = (camera.rays(points + nudge, height / width) for nudge in nudges)
            return np.asarray(sum(self.trace(*pair) for pair in rays) / n**2)

        return paint(size, colours)

    def depth(self, camera: Camera, size: Size) -> Array:
        """(height, width): each ray's distance to the first surface, or infinity."""
        height, width = dimensions(size)
        return paint(
            size, lambda at: self._distances(*camera.rays(at, height / width)).min(0)
        )

    def trace(self, origins: ArrayLike, directions: ArrayLike) -> Array:
        """The colour that each ray sees, from arrays of shape (..., 3)."""
        starts, ways = np.broadcast_arrays(np.asarray(origins, float), directions)
        if starts.shape[-1:] != (3,):
            raise ValueError(f"Rays have shape (..., 3), not {starts.shape}.")
        total = np.zeros((starts.size // 3, 3), order="F")
        origins, directions = (
            np.asfortranarray(x.reshape(-1, 3)) for x in (starts, ways)
        )
        rays = Rays(origins, unit(directions), total + 1, np.arange(len(total)))
        for _ in range(self.bounces + 1):
            if not (onward := list(self._bounce(rays, total))):
                break
            rays = Rays(*map(np.concatenate, zip(*onward, strict=True)))
            rays = rays.only(np.flatnonzero(rays.shares.sum(1) > FAINTEST))
        return np.ascontiguousarray(total).reshape(starts.shape)

    def _distances(self, origins: Array, directions: Array) -> Array:
        """A row for the background, infinitely far, and one for each object."""
        each = [thing.distance(origins, directions) for thing in self.objects]
        return np.stack([np.full(len(origins), np.inf), *each])

    def _bounce(self, rays: Rays, total: Array) -> Iterator[Rays]:
        """Add what `rays` see directly to `total`, and yield the rays that go on."""
        distances = self._distances(rays.origins, rays.directions)
        least = distances.min(0)
        seen = np.empty_like(rays.shares)
        seen[:] = self.background
        least[np.isinf(least)] = np.nan  # which equals nothing
        for k, thing in enumerate(self.objects, 1):
            hits = np.flatnonzero(distances[k] == least)
            least[hits] = np.nan  # in a tie, the first object wins
            origins, directions, shares, pixels = rays.only(hits)
            points = origins + distances[k].take(hits)[:, None] * directions
            material = thing.material
            normals, paints = map(np.asfortranarray, thing.surface(points))
            inside = dot(normals, directions)[:, None] > 0
            normals = normals * np.where(inside, -1.0, 1.0)  # to face the ray
            mirrored = reflect(directions, normals)
            colours = self._shade(thing, points, normals, paints, mirrored)
            for channel, values in zip(seen.T, colours.T, strict=True):
                channel[hits] = values
            if material.mirror:
                yield Rays(points, mirrored, shares * paints * material.mirror, pixels)
            if material.glass:
                ratio = np.where(inside, material.index, 1 / material.index)
                bent = refract(directions, normals, ratio)
                yield Rays(points, bent, shares * paints * material.glass, pixels)
        for channel, light in zip(total.T, (seen * rays.shares).T, strict=True):
            channel += np.bincount(rays.pixels, light, len(total))

    def _shade(
        self,
        thing: Sphere | Floor,
        points: Array,
        normals: Array,
        paints: Array,
        mirrored: Array,
    ) -> Array:
        """The light that comes straight from the lamp, by way of `points`."""
        material, light = thing.material, unit(np.asarray(self.light, float))
        lit, to_light = np.ones(len(points), bool), np.broadcast_to(light, points.shape)
        for other in (x for x in self.objects if x is not thing):
            lit &= np.isinf(other.distance(points, to_light))
        brightness = np.minimum(1, self.ambient + lit * np.maximum(0, normals @ light))
        colours = (1 - material.mirror - material.glass) * paints * brightness[:, None]
        if material.shine:
            highlight = lit * np.maximum(0, mirrored @ light) ** material.shine
            colours += highlight[:, None]
        return np.asarray(colours)


def reflect(directions: Array, normals: Array) -> Array:
    across = dot(directions, normals)[:, None] * normals
    return np.asarray(directions - 2 * across)


def refract(directions: Array, normals: Array, ratio: Array) -> Array:
    """Snell's law: the part along the surface is scaled. If too long, reflect."""
    along = ratio * (directions - dot(directions, normals)[:, None] * normals)
    rest = 1 - dot(along, along)[:, None]
    bent = along - np.sqrt(np.maximum(rest, 0)) * normals
    return np.where(rest >= 0, bent, reflect(directions, normals))

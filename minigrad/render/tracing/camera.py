"""The pinhole camera: from a place in a picture to a ray (chapter 17).

y is up. Looking along z, x runs to the right, so the axes are left-handed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.tensor import Array
from minigrad.render.checks import positive, triple
from minigrad.render.tracing.lens import Lens
from minigrad.support.arguments import whole_number

ORBIT_RADIUS, ORBIT_HEIGHT, ORBIT_TILT = 200, 2, 15


@dataclass(frozen=True)
class Camera:
    """At `position`, with `target` in the middle of a picture `fov_degrees` wide.

    `up` points towards the top of the picture, as nearly as it can. A photograph's
    camera has a `lens`, which `load_views` finds.
    """

    position: ArrayLike
    target: ArrayLike
    fov_degrees: float = 90
    up: ArrayLike = (0, 1, 0)
    lens: Lens = field(default_factory=Lens)

    def __post_init__(self) -> None:
        for name in ("position", "target", "up"):
            object.__setattr__(self, name, triple(name, getattr(self, name)))
        if not 0 < (fov := self.fov_degrees) < 180:
            raise ValueError(f"fov_degrees is between 0 and 180, not {fov}.")
        forward = np.subtract(self.target, self.position)
        if not np.cross(np.asarray(self.up), forward).any():
            raise ValueError(
                "A camera needs a target away from its position, and an `up` across "
                "its line of sight. To look straight down, pass up=(0, 0, 1)."
            )

    @property
    def axes(self) -> Array:
        """Three rows: the unit vectors right, up and forward."""
        return frame(np.subtract(self.target, self.position), np.asarray(self.up))

    def rays(self, points: ArrayLike, aspect: float = 1) -> tuple[Array, Array]:
        """The origins and unit directions for `points` (..., 2), as from `centres`.

        `aspect` is the picture's height over its width.
        """
        on_screen = self.lens.pinhole(
            np.multiply(points, (1, aspect)), self.fov_degrees
        )
        directions = through(self.axes, on_screen, self.fov_degrees).copy()  # as rows
        return np.broadcast_to(self.position, directions.shape), directions


def dot(a: Array, b: Array) -> Array:
    """Along the last axis. It is quickest if that lies slowest in memory."""
    return np.asarray(np.einsum("...i,...i", a, b))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt(dot(vectors, vectors))[..., None])


def frame(forward: Array, up: Array) -> Array:
    """(..., 3, 3): right, up and forward, at right angles."""
    right, forward = unit(np.cross(up, forward)), unit(forward)
    return np.stack([right, np.cross(forward, right), forward], -2)


def through(axes: Array, points: Array, fov_degrees: float) -> Array:
    """Directions through `points` on a screen that stands one unit in front."""
    screen_width = 2 * np.tan(np.radians(fov_degrees) / 2)
    x, y = (screen_width * points[..., k] for k in (0, 1))
    parts = [forward + x * right - y * up for right, up, forward in axes.T]
    return unit(np.moveaxis(np.stack(parts), 0, -1))


def _turned(degrees: ArrayLike, *vectors: Array) -> Iterator[Array]:
    """Each of `vectors` (..., 3), turned about the y axis by `degrees` (...)."""
    radians = np.multiply(degrees, np.pi / 180)
    cos, sin = np.cos(radians), np.sin(radians)
    for x, y, z in (np.moveaxis(each, -1, 0) for each in vectors):
        parts = np.broadcast_arrays(x * cos - z * sin, y, x * sin + z * cos)
        yield np.moveaxis(np.stack(parts), 0, -1)


def orbit(degrees: float) -> Camera:
    """A camera 200 units from the y axis, facing it and tilted 15° down."""
    drop = ORBIT_RADIUS * np.tan(np.radians(ORBIT_TILT))
    (position,) = _turned(degrees, np.array([0, ORBIT_HEIGHT, -ORBIT_RADIUS]))
    return Camera(position, (0, ORBIT_HEIGHT - drop, 0))


_START = orbit(0)
_START_AXES = _START.axes


def orbit_rays(points: Array, degrees: ArrayLike) -> tuple[Array, Array]:
    """The rays of `orbit(degrees)`, where each point may have an angle of its own."""
    ahead = through(_START_AXES, points, _START.fov_degrees)
    origins, directions = _turned(degrees, np.asarray(_START.position), ahead)
    return np.broadcast_to(origins, directions.shape), directions


def dome(
    count: int,
    distance: float = 3.1,
    target: ArrayLike = (0, 0, 0),
    fov_degrees: float = 40,
) -> list[Camera]:
    """Cameras spread evenly over a dome, looking down on `target` by 10° to 70°."""
    positive("distance", distance)
    k = np.arange(whole_number("count", count))
    low, high = np.sin(np.radians([10, 70]))
    y = low + (high - low) * (k + 0.5) / count
    angle = k * np.pi * (3 - np.sqrt(5))  # the golden angle, which never lines up
    ring = np.sqrt(1 - y**2)
    places = distance * np.stack([ring * np.sin(angle), y, -ring * np.cos(angle)], -1)
    centre = triple("target", target)
    return [Camera(place + centre, centre, fov_degrees) for place in places]

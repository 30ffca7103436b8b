"""What a ray can hit, and what it is made of (chapter 17). Rays are rows of (N, 3)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.tensor import Array
from minigrad.render.checks import positive, triple
from minigrad.render.tracing.camera import dot

NEAREST = 1e-6  # of an object's size: a ray must not hit the spot that it starts from


@dataclass(frozen=True)
class Material:
    """A colour, or one number for a grey, and how else the surface treats light.

    The colour also tints what it reflects, and what is seen through it.
    """

    colour: ArrayLike = 0.8
    shine: float = 0  #: the highlight's exponent: larger is sharper, and 0 is none
    mirror: float = 0  #: the share of its look that is a reflection
    glass: float = 0  #: the share that is seen through it
    index: float = 1.5  #: of refraction

    def __post_init__(self) -> None:
        object.__setattr__(self, "colour", triple("colour", self.colour, grey=True))
        positive("index", self.index)
        if np.max(self.colour) > 1 or np.min(self.colour) < 0:
            raise ValueError(f"A colour runs from 0 to 1, not {self.colour}.")
        least = min(self.shine, self.mirror, self.glass)
        if not (least >= 0 and self.mirror + self.glass <= 1):
            raise ValueError(
                "shine, mirror and glass cannot be negative, and the last two are "
                f"shares that add up to 1 at most: {self}."
            )


def _check_material(material: object) -> None:
    if not isinstance(material, Material):
        raise TypeError(f"Expected a Material. Write render.Material({material!r}).")


@dataclass(frozen=True)
class Sphere:
    """A ball."""

    centre: ArrayLike
    radius: float
    material: Material = field(default_factory=Material)

    def __post_init__(self) -> None:
        object.__setattr__(self, "centre", triple("centre", self.centre))
        positive("radius", self.radius)
        _check_material(self.material)

    def distance(self, origins: Array, directions: Array) -> Array:
        """How far each ray goes before it hits, or infinity."""
        to_centre = np.subtract(self.centre, origins)
        closest = dot(to_centre, directions)
        room = self.radius**2 - dot(to_centre, to_centre) + closest**2
        half, least = np.sqrt(np.maximum(room, 0)), NEAREST * self.radius
        t = np.where(closest - half > least, closest - half, closest + half)
        return np.where((room > 0) & (t > least), t, np.inf)

    def surface(self, points: Array) -> tuple[Array, Array]:
        """The outward normal and the colour, at points on it."""
        normals = np.subtract(points, self.centre) / self.radius
        return normals, np.broadcast_to(self.material.colour, points.shape)


@dataclass(frozen=True)
class Floor:
    """The level plane y = `height`, out to `extent` along x and z.

    With a `chequer` colour, it alternates with the material's in squares of side
    `square`.
    """

    height: float
    material: Material = field(default_factory=Material)
    chequer: ArrayLike | None = None
    square: float = 1
    extent: float = np.inf

    def __post_init__(self) -> None:
        positive("square", self.square)
        _check_material(self.material)
        if not (np.isfinite(self.height) and self.extent > 0):
            raise ValueError(
                f"A floor needs a finite height and a positive extent: {self}."
            )
        if self.chequer is not None:
            chequer = triple("chequer", self.chequer, grey=True)
            object.__setattr__(self, "chequer", chequer)

    def distance(self, origins: Array, directions: Array) -> Array:
        """How far each ray goes before it hits, or infinity."""
        with np.errstate(divide="ignore", invalid="ignore"):  # level rays never arrive
            t = (self.height - origins[:, 1]) / directions[:, 1]
            x, z = origins[:, ::2].T + t * directions[:, ::2].T
        inside = np.maximum(abs(x), abs(z)) <= self.extent
        return np.where((t > NEAREST * self.square) & inside, t, np.inf)

    def surface(self, points: Array) -> tuple[Array, Array]:
        """The upward normal and the colour, at points on it."""
        colours = np.broadcast_to(self.material.colour, points.shape)
        if self.chequer is not None:
            odd = np.floor(points[:, ::2] / self.square).sum(-1, keepdims=True) % 2
            colours = np.where(odd, self.chequer, colours)
        return np.broadcast_to((0.0, 1.0, 0.0), points.shape), colours

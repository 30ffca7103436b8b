"""Networks that stand for pictures and orbits; their files (chapters 16 and 17)."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from minigrad import nn, storage
from minigrad.autograd.mode import no_grad
from minigrad.autograd.tensor import Array, Tensor
from minigrad.ops.random import get_rng_state, manual_seed, set_rng_state
from minigrad.render.fields.network import Network
from minigrad.render.fields.samplers import at_angle, checked_span
from minigrad.render.pixels import Size, dimensions, paint

FIELD_VERSION = 2  # the newest that can be read
Run: TypeAlias = Callable[..., Any]  # `run(f, *args)` calls f, and may compile it
_KINDS: dict[str, type["Field"]] = {}


class Field(nn.Module):
    """A `Network` and the record of its training. `load_field` reads what it saves."""

    settings: ClassVar[tuple[str, ...]] = ()  # the constructor's other arguments
    # The first version of the format that had this kind, which is what it writes.
    version: ClassVar[int] = 1

    def __init__(self, network: Network) -> None:
        if not isinstance(network, Network):
            raise TypeError(f"Expected a render.Network, not {type(network).__name__}.")
        self.network = network
        #: the mean squared error of each step's batch
        self.losses: list[float] = []
        #: "new", "finished", "interrupted" or "diverged"
        self.status = "new"

    def __init_subclass__(cls) -> None:
        _KINDS.setdefault(cls.__name__, cls)

    def forward(self, x: ArrayLike) -> Tensor:
        y: Tensor = self.network(x)
        return y

    def prepare(self, x: Array, run: Run) -> tuple[Any, ...] | None:
        # What `predict` needs for the batch `x`, in few shapes; None if it cannot be
        # compiled. A forward pass of the reader's own may look at its values.
        return (x,) if type(self).forward is Field.forward else None

    def predict(self, *prepared: Any) -> Tensor:
        y: Tensor = self(*prepared)
        return y

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything that it takes to render it again, with `mg.save`."""
        state = {
            "field_version": self.version,
            "kind": type(self).__name__,
            "network": self.network.recipe(),
            "settings": {name: getattr(self, name) for name in self.settings},
            "weights": self.state_dict(),
            "losses": np.array(self.losses),
            "status": self.status,
        }
        storage.save(state, path)

    def _expect(self, inputs: int, outputs: tuple[int, ...]) -> None:
        if self.network.inputs != inputs or self.network.outputs not in outputs:
            raise ValueError(
                f"{type(self).__name__} needs a network of {inputs} inputs and "
                f"{' or '.join(map(str, outputs))} outputs, not {self.network.inputs} "
                f"and {self.network.outputs}."
            )

    def _colours(self, x: Array) -> Array:
        with no_grad():
            return np.broadcast_to(self(x).data, (len(x), 3))


_KINDS["Field"] = Field


class ImageField(Field):
    """A picture of `size`, as a function of (x, y), with one output or three."""

    settings = ("size",)

    def __init__(self, network: Network, size: Size) -> None:
        super().__init__(network)
        self._expect(2, (1, 3))
        self.size = dimensions(size)

    def inputs(self, points: Array) -> Array:
        """From `centres` to coordinates in which the longer side is one unit."""
        return np.asarray(points * self.size[::-1] / max(self.size))

    def render(self, height: int | None = None, width: int | None = None) -> Array:
        """Float32 (height, width, 3), not clamped. A side left out keeps the shape."""
        tall, wide = self.size
        if height is None:
            height = tall if width is None else max(round(width * tall / wide), 1)
        if width is None:
            width = max(round(height * wide / tall), 1)
        return paint((height, width), lambda points: self._colours(self.inputs(points)))


class OrbitField(Field):
    """The views from `orbit` over `span` degrees, as a function of (x, y, angle)."""

    settings = ("span",)

    def __init__(self, network: Network, span: tuple[float, float] = (0, 180)) -> None:
        super().__init__(network)
        self._expect(3, (1, 3))
        self.span = checked_span(span)

    def render(self, degrees: float, size: Size) -> Array:
        """Float32 (height, width, 3), not clamped. Beyond `span`, it guesses."""
        height, width = dimensions(size)

        def colours(points: Array) -> Array:
            return self._colours(
                at_angle(points * (1, height / width), degrees, self.span)
            )

        return paint(size, colours)


def load_field(path: str | os.PathLike[str]) -> Any:
    """Read a model that was written by its `save` method."""
    state = storage.load(path)
    if not isinstance(state, dict) or "field_version" not in state:
        raise ValueError(f"Cannot load {path}: it is not a field. Try mg.load.")
    if state["field_version"] not in range(1, FIELD_VERSION + 1):
        raise ValueError(
            f"Cannot load {path}: it is a field of version {state['field_version']}, "
            f"and this minigrad reads up to {FIELD_VERSION}. Upgrade minigrad."
        )
    try:
        with seeded(0):
            network = Network.from_recipe(state["network"])
        field = _KINDS[state["kind"]](network, **state["settings"])
        field.load_state_dict(state["weights"])
        field.losses, field.status = state["losses"].tolist(), state["status"]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot load {path}: it is damaged ({error!r}).") from error
    return field


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw from a stream of its own, and leave the caller's where it was."""
    before = get_rng_state()
    manual_seed(seed)
    try:
        yield
    finally:
        set_rng_state(before)

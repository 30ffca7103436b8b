"""Memory for a program's small updates, which is used again (chapter 19).

Making an array and a Tensor takes longer than a small layer's arithmetic does. But the
weights and gradients of two steps ago have usually been dropped. Python counts the
references to each object, so we can tell, and then write over them unseen.
"""

from operator import attrgetter
from sys import getrefcount
from typing import Any

from minigrad.autograd.tensor import Array, Tensor

_counter = attrgetter("counter")


class Shelf:
    """The `results` lie in `areas`, whose addresses are in the `table`."""

    def __init__(
        self, table: Any, areas: dict[int, Array], results: list[Array | Tensor | None]
    ) -> None:
        self.table, self.areas, self.results = table, areas, results
        self._tensors = [x for x in results if isinstance(x, Tensor)]
        # A view refers to the array that owns its memory, whichever it was cut from.
        self._watched: list[Any] = [x for x in results if x is not None]
        self._watched += [x.array for x in self._tensors]
        self._watched += [x.base for x in areas.values()]
        self._unshared = self._state()

    def is_free(self) -> bool:
        """Whether nothing else holds any of it, or has changed one of its Tensors."""
        return not self._watched or self._state() == self._unshared

    def _state(self) -> tuple[int, int]:
        """Sums will do: counters only rise, and no count falls unless one does."""
        return sum(map(getrefcount, self._watched)), sum(map(_counter, self._tensors))

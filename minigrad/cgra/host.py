"""The computer beside the array: it feeds the rows and keeps the bill (chapter 13)."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from minigrad.cgra import simulator
from minigrad.cgra.inputs import described, float32, pieces
from minigrad.cgra.instructions import Register
from minigrad.cgra.kernel import Kernel
from minigrad.cgra.machine import WORD, Cost, Machine, as_machine
from minigrad.cgra.memory import LocalMemory
from minigrad.cgra.placement import Partition, Placement
from minigrad.support.arguments import whole_number

Addresses: TypeAlias = Mapping[str, int | Sequence[int]]
Tops: TypeAlias = dict[Partition, list[int]]  # where its window starts, on each chip

MAX_ITERATIONS = 2**22  # in one launch
MAX_EVENTS = 2 * 10**6  # in one trace


class Host:
    """Main memory, and a `machine` to launch kernels on. `cost` is the total so far.

    >>> from minigrad import cgra
    >>> kernel = cgra.Kernel(inner=3)
    >>> at = kernel.exe("ADD", cgra.Carry(-4), 4)
    >>> x = kernel.mop("LDWR", cgra.Window("x", 3), at)
    >>> total = kernel.exe("FAD", cgra.Carry(0), x)
    >>> _ = kernel.mop("STWR", cgra.Window("y", 3), at, total)
    >>> host = cgra.Host()
    >>> addresses = {"x": host.put([1, 2, 3]), "y": host.put(np.zeros(3))}
    >>> _ = host.launch(kernel, addresses)
    >>> host.get(addresses["y"])
    array([1., 3., 6.], dtype=float32)
    """

    def __init__(self, machine: Machine | None = None) -> None:
        self.machine = as_machine(machine)
        self.cost = Cost(self.machine)
        self._starts = [4096]  # of each array, and then of the free memory
        self._arrays: list[NDArray[np.float32]] = []
        self._held: dict[tuple[int, range], LocalMemory] = {}
        self._configured: Kernel | None = None

    def put(self, values: ArrayLike) -> int:
        """Copy an array to main memory, as float32, row by row; give its address."""
        array = np.array(float32("An array", values), order="C")
        self._arrays.append(array)
        self._starts.append(self._starts[-1] + 8 * (pieces(array.size, 2) + 1))
        return self._starts[-2]

    def get(self, address: int) -> NDArray[np.float32]:
        """Drain the rows, and return a copy of the array that was put at `address`."""
        if np.ndim(address) or address not in self._starts[:-1]:
            raise ValueError(
                f"get takes an address that put returned, not {described(address)}."
            )
        for memory in self._held.values():
            self._drain(memory)
        return self._arrays[self._starts.index(address)].copy()

    def write(self, address: int, values: ArrayLike) -> None:
        """Change main memory. Rows that hold a copy are not told.

        Results that are still on their way to these words are drained first.
        """
        address = whole_number("write's first argument, an address from put,", address)
        words = float32("An array", values).ravel().view(np.uint32)
        span = self._span("write", address, len(words))
        for memory in self._held.values():
            size = memory.partition.window.words
            tops = memory.tops if memory.dirty else []
            if any(-size < (top - address) / WORD < len(words) for top in tops):
                self._drain(memory)
        span[:] = words

    def launch(
        self,
        kernel: Kernel | Placement,
        addresses: Addresses,
        shifts: Mapping[str, int] | None = None,
        stepped: bool = False,
    ) -> list[simulator.Event]:
        """Go through the six phases once: drain, conf, regv, range, load and exec.

        `addresses` has an entry for each name of a window. A list gives each chip its
        own address, and as many chips take part as the lists are long. `shifts` adds
        bytes to the base of every `mop` on the named windows, which stay where they
        are.

        A launch may have 4,194,304 iterations. If `stepped`, it is run clock by clock
        and returns its trace, which may have two million events.
        """
        placement = self._placed(kernel, stepped)
        tops, shifts = self._tops(placement, addresses), shifts or {}
        if not isinstance(shifts, Mapping) or not all(
            name in addresses and isinstance(shift, int | np.integer)
            for name, shift in shifts.items()
        ):
            raise ValueError(
                f"shifts maps names of windows to bytes, not {shifts}. For a trace, "
                "write stepped=True."
            )
        staying = self._make_room(tops)
        chips = max(map(len, tops.values()), default=1)
        self.cost.configurations += placement.kernel is not self._configured
        self._configured = placement.kernel
        self.cost.constants += chips * placement.constants
        self.cost.windows += chips * len(tops)
        self._load(tops, staying)
        for p in tops:
            self._held[p.row, p.columns].begin(p, tops[p], shifts.get(p.window.name, 0))
        return self._execute(placement, stepped)

    def _placed(self, kernel: Kernel | Placement, stepped: bool) -> Placement:
        if not isinstance(kernel, Placement):
            kernel = Placement(kernel, self.machine)
        if kernel.machine != self.machine:
            raise ValueError("That was placed on another Machine. Launch its .kernel.")
        if (iterations := kernel.outer * kernel.inner) > MAX_ITERATIONS:
            raise ValueError(
                f"A launch may have {MAX_ITERATIONS:,} iterations, not {iterations:,}. "
                "Use several."
            )
        if stepped:
            check_trace(iterations * max(len(kernel.where), 1))
        return kernel

    def _tops(self, placement: Placement, addresses: Addresses) -> Tops:
        names = {p.window.name for p in placement.partitions}
        if not isinstance(addresses, Mapping):
            raise TypeError(
                "addresses is a dict with an entry for each window, such as "
                f'{{"x": host.put(x)}}, not {described(addresses)}.'
            )
        if names != addresses.keys():
            raise ValueError(
                f"The kernel's windows are named {sorted(names)}, but the addresses "
                f"are for {sorted(addresses)}. Give one for each window that a mop "
                "uses, and no others."
            )
        lists = {name: np.atleast_1d(x).tolist() for name, x in addresses.items()}
        for name, each in lists.items():
            for address in each:
                whole_number(f"The address of {name!r}, from Host.put,", address)
        lengths = {len(lists[name]) for name in names if np.ndim(addresses[name])}
        chips = max(lengths, default=1)
        if len(lengths) > 1 or not 1 <= chips <= self.machine.chips:
            raise ValueError(
                "Give the address from host.put(array), not the array. Or, to use "
                "several chips, give lists of addresses of one length, from 1 to the "
                f"machine's {self.machine.chips} chips, not {sorted(lengths)}."
            )
        starts = {name: each * (chips // len(each)) for name, each in lists.items()}
        tops = {
            p: [address + p.window.start for address in starts[p.window.name]]
            for p in placement.partitions
        }
        for window, top in {(p.window, top) for p in tops for top in tops[p]}:
            self._span(f"Window {window.name!r}", top, window.words)
        stored = [(t, p.window) for p in tops if p.stored_to for t in tops[p]]
        spans = sorted((top, window.words, window.name) for top, window in stored)
        for (top, words, name), (following, _, other) in pairwise(spans):
            if top + WORD * words > following:
                raise ValueError(
                    f"Copies of windows {name!r} and {other!r} overlap and are both "
                    "stored to. Give each its own address, with room for all its words."
                )
        return tops

    def _make_room(self, tops: Tops) -> set[LocalMemory]:
        """Drain the last launch's results, but for those that stay. Return those."""
        before, self._held, staying = self._held, {}, set()
        for p in tops:
            memory = before.get((p.row, p.columns))
            if not memory or memory.words.shape != (len(tops[p]), p.window.words):
                memory = LocalMemory(p, len(tops[p]))
            self._held[p.row, p.columns] = memory
            # Under one meaning of the flag forced results stay; under the other,
            # unforced.
            may_stay = p.stored_to and p.window.force == self.machine.resident
            if may_stay and memory.tops == tops[p]:
                staying.add(memory)
        for memory in before.values():
            if memory not in staying:
                self._drain(memory)
        return staying

    def _drain(self, memory: LocalMemory) -> None:
        if memory.dirty:
            for top, words in zip(memory.tops, memory.words, strict=True):
                self._span("drain", top, len(words))[:] = words
            self.cost.drained[memory.partition.window.name] += memory.words.size
            memory.dirty = False

    def _load(self, tops: Tops, staying: set[LocalMemory]) -> None:
        sent = {}  # every row and chip that wants a window hears the same transfer
        for p in tops:
            memory, window = self._held[p.row, p.columns], p.window
            wanted = window.force or not all(x.stores for x in p.mops)
            for chip, top in enumerate(tops[p]):
                moved = top != memory.tops[chip]
                if wanted and (moved or (window.force and memory not in staying)):
                    memory.words[chip] = self._span("load", top, window.words)
                    sent[top, window.words] = window.name
                elif moved:
                    memory.forget(chip)
        for (_, words), name in sent.items():
            self.cost.loaded[name] += words

    def _execute(self, placement: Placement, stepped: bool) -> list[simulator.Event]:
        memories = {x: m for m in self._held.values() for x in m.partition.mops}
        clocks = placement.clocks
        trace: list[simulator.Event] = []
        with np.errstate(all="ignore"):  # hardware overflows in silence
            if stepped:
                clocks, trace = simulator.step(placement, memories)
            else:
                simulator.sweep(placement, memories)
        for memory in self._held.values():
            memory.check_order()
        for memory in self._held.values():
            memory.commit()
        self.cost.launches += 1
        self.cost.exec_clocks += clocks
        return trace

    def _span(self, user: str, address: int, words: int) -> Register:
        """A view of main memory."""
        k = bisect(self._starts, address) - 1
        first, over = divmod(address - self._starts[k], WORD)
        inside = 0 <= k < len(self._arrays) and first + words <= self._arrays[k].size
        if over or not inside:
            raise ValueError(
                f"{user} wants {words} words from address {address}, which do not lie "
                "in one array of the host. Addresses count bytes, and lengths words."
            )
        return self._arrays[k].reshape(-1)[first : first + words].view(np.uint32)


def check_trace(events: int) -> None:
    if events > MAX_EVENTS:
        raise ValueError(
            f"Stepping would trace {events:,} events, and the limit is {MAX_EVENTS:,}. "
            "Step a smaller problem; unstepped, the bits and clocks are the same."
        )


@dataclass(repr=False, eq=False, kw_only=True)
class Run(Cost):
    """A result from the array, with its `Cost`."""

    output: NDArray[np.float32]
    placement: Placement  #: of the kernel that computed it
    traces: list[list[simulator.Event]]  #: one for each launch, if it was stepped

"""Kernels written by hand: what they compute, where they go, and what is refused."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from minigrad import cgra
from minigrad.cgra import Carry, Kernel, Packed, Placement, When, Window

both_ways = pytest.mark.parametrize("stepped", [False, True])


def counting(inner, step=4, outer=1):
    kernel = Kernel(inner, outer)
    return kernel, kernel.exe("ADD", Carry(-step), step, name="at")


def run(kernel, stepped=False, **arrays):
    """Launch once, and return the array y."""
    host = cgra.Host()
    addresses = {name: host.put(array) for name, array in arrays.items()}
    host.launch(kernel, addresses, stepped=stepped)
    return host.get(addresses["y"])


def lanes_of(make, stepped, inner=2, outer=2):
    """What `make(kernel)` gives in each iteration: low lane, high lane."""
    kernel, at = counting(inner, 8, outer)
    kernel.mop("STR", Window("y", 2 * inner * outer), at, make(kernel))
    return run(kernel, stepped, y=np.zeros((inner * outer, 2)))


@both_ways
@pytest.mark.parametrize(
    ("make", "low", "high"),
    [
        (lambda k: k.exe("ADD", Packed(5, -1), 1), [0] * 4, [5] * 4),  # no carry
        (lambda k: k.exe("ADD", Packed(5, 6), 1, mask=0xFFFFFFFE), [6] * 4, [0] * 4),
        (
            lambda k: k.exe("ADD", Carry(10), Packed(2, 1)),
            [11, 12, 13, 14],
            [2, 4, 6, 8],
        ),
        (lambda k: k.exe("ADD", Carry(10, restart=True), 1), [11, 12] * 2, [0] * 4),
        (lambda k: k.exe("ADD", Carry(0), When("INIT0", 3)), [3, 3, 6, 6], [0] * 4),
        (lambda k: k.exe("ADD", When("INIT1", 3), 1), [4, 4, 1, 1], [0] * 4),
        (
            lambda k: k.exe("ADD", k.exe("ADD", Packed(7, 1), 0).high, 1),
            [8] * 4,
            [7] * 4,
        ),
        (
            lambda k: k.exe("ADD", k.exe("ADD", Packed(7, 1), 0).low, 1),
            [2] * 4,
            [1] * 4,
        ),
    ],
)
def test_integer_lanes_and_flags(make, low, high, stepped):
    assert lanes_of(make, stepped).view(np.int32).T.tolist() == [low, high]


@both_ways
@pytest.mark.parametrize(
    ("make", "low", "high"),
    [
        (lambda k: k.exe("FMA", 1, Packed(2, 3), 10), [31] * 4, [21] * 4),
        (lambda k: k.exe("FML", Carry(1), Packed(3, 2)), [2, 4, 8, 16], [3, 9, 27, 81]),
        (lambda k: k.exe("FMA", Carry(1, True), 2, Packed(0, 3)), [7, 13] * 2, [1] * 4),
        (
            lambda k: k.exe("FML", 1e30, Packed(-1e30, 1e30)),
            [np.inf] * 4,
            [-np.inf] * 4,
        ),
    ],
)
def test_float_lanes(make, low, high, stepped):
    assert lanes_of(make, stepped).T.tolist() == [low, high]


@both_ways
@pytest.mark.parametrize(
    ("load", "options", "enable", "right"),
    [
        ("LDR", {}, 3, [3, 4]),
        ("LDR", {}, 1, [3, -1]),
        ("LDR", {}, 2, [-1, 4]),
        ("LDR", {"unaligned": True}, 3, [2, 3]),
        ("LDWR", {}, 3, [3, 0]),
    ],
)
def test_loads_and_stores(load, options, enable, right, stepped):
    kernel = Kernel(1)
    x = kernel.mop(load, Window("x", 4) + (4 if options else 8), **options)
    kernel.mop("STR", Window("y", 2, force=True), None, x, enable=enable)
    assert run(kernel, stepped, x=[1, 2, 3, 4], y=[-1, -1]).tolist() == right


@both_ways
def test_the_last_store_to_a_word_wins(stepped):
    kernel, at = counting(3)
    x = kernel.mop("LDWR", Window("x", 3), at)
    twice = kernel.exe("FAD", x, x)
    kernel.mop("STWR", Window("y", 4), at, x, row=3)
    kernel.mop("STWR", Window("y", 4) + 4, at, twice)
    assert run(kernel, stepped, x=[1, 3, 5], y=np.zeros(4)).tolist() == [1, 3, 5, 10]


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 3))
def test_random_kernels_step_and_sweep_alike(seed, inner, outer):
    rng, count = np.random.default_rng(seed), inner * outer
    kernel, at = counting(inner, 8, outer)
    values = [kernel.mop("LDR", Window("x", 2 * count), at)]

    def operand():
        x = values[rng.integers(len(values))]
        return [x, x.low, x.high, When("INIT0", x), When("INIT1", x), 0.3][
            rng.integers(6)
        ]

    for op in rng.choice(["FAD", "FML", "FMA"], 8).tolist():
        first = [operand(), Carry(0.7), Carry(0.7, restart=True)][rng.integers(3)]
        values.append(
            kernel.exe(op, first, *(operand() for _ in range(1 + (op == "FMA"))))
        )
    total = values[0]
    for x in values[1:]:
        total = kernel.exe("FAD", total, x)
    kernel.mop("STR", Window("y", 2 * count), at, total)

    x, results = rng.normal(size=(2, count, 2)), []
    for stepped in (False, True):
        host = cgra.Host(cgra.Machine(chips=2))
        at_x, at_y = host.put(x), host.put(0 * x)
        each = {"x": [at_x, at_x + 8 * count], "y": [at_y, at_y + 8 * count]}
        host.launch(kernel, each, stepped=stepped)
        results.append((host.get(at_y).tobytes(), host.cost.exec_clocks))
    assert results[0] == results[1]


def test_the_trace_shows_a_wavefront():
    kernel, at = counting(3)
    x = kernel.mop("LDWR", Window("x", 3), at)
    kernel.exe("FML", x, 10, column=3)
    host = cgra.Host(cgra.Machine(start_clocks=0))
    trace = host.launch(kernel, {"x": host.put([1, 2, 3])}, stepped=True)
    assert [e.clock for e in trace] == sorted(e.clock for e in trace)
    assert all(e.clock == 4 * e.iteration + 8 * e.row + e.column for e in trace)
    assert [e.low for e in trace if e.row == 0] == [0, 4, 8]
    assert [e.low for e in trace if e.row == 2] == [10, 20, 30]
    assert host.cost.exec_clocks == 3 * 8 + 2 * 4


@both_ways
@pytest.mark.parametrize(
    ("op", "step", "shift", "error", "message"),
    [
        ("LDWR", 4, 4, IndexError, "Row 1: <LDWR> reaches byte 16 of window 'x'"),
        ("LDWR", 4, -4, IndexError, "reaches byte -4"),
        ("LDR", 4, 0, (IndexError, ValueError), "byte 12|8 divides"),
        ("LDR", 0, 4, ValueError, "8 divides"),
        ("LDWR", 1, 0, ValueError, "Offsets count bytes"),
    ],
)
def test_a_bad_address_is_an_error_though_the_host_has_the_word(
    op, step, shift, error, message, stepped
):
    kernel, at = counting(4, step)
    kernel.mop(op, Window("x", 4, start=8) + shift, at)
    with pytest.raises(error, match=message):
        run(kernel, stepped, x=np.zeros(99))


@both_ways
def test_a_launch_that_reads_its_own_store_fails_and_changes_nothing(stepped):
    kernel, y = Kernel(2), Window("y", 1, force=True)
    kernel.mop(
        "STWR", y, None, kernel.exe("FAD", kernel.mop("LDWR", y, row=1), 1, row=1)
    )
    host = cgra.Host()
    address = host.put([5])
    with pytest.raises(ValueError, match=r"after storing it.*Carry"):
        host.launch(kernel, {"y": address}, stepped=stepped)
    assert host.get(address) == 5


def copier(force_x=False, force_y=False):
    kernel = Kernel(1)
    x = kernel.mop("LDWR", Window("x", 1, force=force_x))
    kernel.mop("STWR", Window("y", 2, force=force_y), None, x)
    return kernel


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize(("force", "seen", "words"), [(False, 1, 1), (True, 2, 2)])
def test_a_window_is_reused_by_address_not_by_content(force, seen, words, resident):
    host, kernel = cgra.Host(cgra.Machine(resident=resident)), copier(force_x=force)
    addresses = {"x": host.put([1]), "y": host.put([0, 0])}
    host.launch(kernel, addresses)
    host.write(addresses["x"], [2])
    host.launch(kernel, addresses)
    assert host.get(addresses["y"])[0] == seen
    assert (host.cost.loaded["x"], host.cost.configurations) == (words, 1)


@pytest.mark.parametrize(
    ("resident", "force", "loads", "drains"),
    [
        (True, True, 1, 1),
        (False, True, 3, 3),
        (True, False, 0, 3),
        (False, False, 0, 1),
    ],
)
def test_both_meanings_of_force_for_a_store(resident, force, loads, drains):
    host, kernel = cgra.Host(cgra.Machine(resident=resident)), copier(force_y=force)
    addresses = {"x": host.put([1]), "y": host.put([0, 7])}
    for _ in range(3):
        host.launch(kernel, addresses)
    np.testing.assert_array_equal(host.get(addresses["y"]), [1, 7 if force else np.nan])
    assert (host.cost.loaded["y"], host.cost.drained["y"]) == (2 * loads, 2 * drains)


def test_the_next_kernel_sees_what_the_last_one_stored():
    host, first, second = cgra.Host(), copier(force_y=True), copier(force_y=True)
    x, y, z = (host.put([value, 0]) for value in (5, 0, 0))
    host.launch(first, {"x": x, "y": y})
    host.launch(second, {"x": y, "y": z})
    assert (host.get(z)[0], host.cost.configurations) == (5, 2)


def test_a_row_takes_four_exe_and_eight_mop():
    kernel, at = counting(1)
    exes = [kernel.exe("ADD", at, k) for k in range(5)]
    mops = [kernel.mop("LDWR", Window("x", 1), at) for _ in range(9)]
    where = Placement(kernel).where
    assert where[at] == (0, 2)
    assert [where[x] for x in exes] == [(1, 0), (1, 1), (1, 2), (1, 3), (2, 0)]
    assert [where[x][0] for x in mops] == [2] * 8 + [3]


def hoard(kernel, at, count):
    values = [kernel.exe("FAD", k, 0) for k in range(count)]
    total = kernel.exe("FAD", 0, 0, row=9)
    for x in values:
        total = kernel.exe("FAD", total, x)


def windows(kernel, at, *words):
    for column, size in enumerate(words):
        if size:
            kernel.mop("LDWR", Window(f"w{size}", size), at, row=1, column=column)


@pytest.mark.parametrize(
    "write",
    [
        lambda k, at: hoard(k, at, 15),
        lambda k, at: windows(k, at, 16384, 0, 16384, 16384),
        lambda k, at: windows(k, at, 8192, 8192, 0, 8191),
        lambda k, at: windows(k, at, 4096, 4095, 8192, 0),
        lambda k, at: k.exe("ADD", at, 1, row=63),
    ],
)
def test_what_only_just_fits(write):
    kernel, at = counting(1)
    write(kernel, at)
    assert len(Placement(kernel).where) == len(kernel.instructions)


X = Window("x", 4)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda k, at: hoard(k, at, 16), "Row 9 needs 17 registers.*just before"),
        (lambda k, at: windows(k, at, 16385), "Row 1.*65540 bytes.*65536.*shorter"),
        (lambda k, at: windows(k, at, 8193, 0, 1), r"Row 1.*\[0, 1\] have 32768"),
        (lambda k, at: windows(k, at, 4097, 1), r"Row 1.*\[0\] have 16384"),
        (
            lambda k, at: [at := k.exe("ADD", at, 1) for _ in range(64)],
            "Row 64.*launches",
        ),
        (lambda k, at: [k.exe("ADD", 1, 1, row=2) for _ in range(5)], "Row 2.*one exe"),
        (lambda k, at: [k.mop("LDWR", X, row=2) for _ in range(9)], "Row 2.*two mop"),
        (lambda k, at: k.exe("ADD", 1, 1, row=0, column=0), "Row 0.*loop counters"),
        (lambda k, at: k.exe("ADD", at, 1, row=0), "Row 0.*only reaches the row below"),
        (
            lambda k, at: k.mop("LDWR", X, at, row=0),
            "Row 0.*only reaches the row below",
        ),
        (lambda k, at: k.mop("STWR", X, at, at, row=0), "only reaches the row below"),
        (lambda k, at: [k.exe("ADD", 1, 1, row=r) for r in (3, 2)], "Row 2.*order"),
        (
            lambda k, at: [k.mop("LDWR", Window(n, 1), row=1, column=0) for n in "xy"],
            "Row 1.*share one window",
        ),
        (
            lambda k, at: [k.mop("LDR", X, unaligned=True, row=1) for _ in range(5)],
            "Row 1.*two mop",
        ),
        (
            lambda k, at: [k.mop("STWR", X, None, at, row=r) for r in (1, 2)],
            "Row 2.*already stored to in row 1",
        ),
        (
            lambda k, at: k.exe("FAD", k.mop("LDWR", X, row=1), 1, row=1, column=3),
            "Row 1.*only its own column",
        ),
        (
            lambda k, at: [
                k.mop("LDWR", X, x.low, row=1, column=0)
                for x in (at, k.exe("ADD", 0, 0))
            ],
            "Row 1.*one offset register",
        ),
    ],
)
def test_what_does_not_fit_is_told_where_and_why(write, message):
    kernel, at = counting(1)
    write(kernel, at)
    with pytest.raises(ValueError, match=message):
        Placement(kernel)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda k, at: k.exe("MUL", at, 2), "operations are"),
        (lambda k, at: k.exe("FMA", at, 2), "takes 3 operands"),
        (lambda k, at: k.exe("ADD", at, 0.5), "integers for ADD"),
        (lambda k, at: k.exe("ADD", at, 2**32), "32 bits"),
        (lambda k, at: k.exe("FAD", at, np.ones(2)), "loaded by a mop"),
        (lambda k, at: k.exe("ADD", 1, Carry(0)), "first operand"),
        (lambda k, at: k.exe("ADD", counting(1)[1], 1), "of this kernel"),
        (lambda k, at: k.exe("ADD", k.mop("STWR", X, at, at), 1), "an exe or a load"),
        (lambda k, at: k.exe("ADD", at, 1, column=4), "column runs"),
        (lambda k, at: k.mop("LDWR", "x", at), "base is a Window"),
        (lambda k, at: k.mop("LDWR", X, 4), "constant to the window"),
        (lambda k, at: k.mop("STWR", X, at), "A store needs"),
        (lambda k, at: When("INIT2", 1), "flags are"),
        (lambda k, at: Kernel(0), "inner is a whole number"),
        (lambda k, at: Window("x", 2.5), "words is a whole number"),
        (lambda k, at: cgra.Machine(chips=0), "chips is a whole number"),
        (lambda k, at: cgra.Machine(load_rate=0), "load_rate must be a positive"),
        (lambda k, at: cgra.Machine(clock="fast"), "clock must be a positive"),
    ],
)
def test_a_badly_written_instruction(write, message):
    with pytest.raises((ValueError, TypeError), match=message):
        write(*counting(1))


@pytest.mark.parametrize(
    ("addresses", "message"),
    [
        (lambda x, y: {"x": x}, "windows are named"),
        (lambda x, y: {"x": x, "y": y + 4}, "do not lie in one array"),
        (lambda x, y: {"x": 8, "y": y}, "do not lie in one array"),
        (lambda x, y: {"x": np.ones(1), "y": y}, "address of 'x'"),
        (lambda x, y: {"x": [x, x], "y": y}, "overlap"),
        (lambda x, y: {"x": [x] * 3, "y": y}, "2 chips"),
    ],
)
def test_a_bad_launch_costs_nothing(addresses, message):
    host = cgra.Host(cgra.Machine(chips=2))
    with pytest.raises(ValueError, match=message):
        host.launch(copier(), addresses(host.put([1]), host.put([0, 0])))
    assert host.cost.seconds == 0


def test_limits_on_a_launch():
    with pytest.raises(ValueError, match="iterations, not 1,000,000,000"):
        cgra.Host().launch(Kernel(10**9), {})
    with pytest.raises(ValueError, match="Step a smaller problem"):
        cgra.Host().launch(counting(3 * 10**6)[0], {}, stepped=True)


def test_the_listing():
    listing = repr(cgra.plan_matmul(2, 2, 8, None, 2, 2, False).placement).splitlines()
    assert [" ".join(listing[k].split()) for k in (0, 1, 2, 3, 5, 9, -1)] == [
        "for LOOP1 in 2, LOOP0 in 2:",
        "row 0 cofs = exe(ADD, INIT0?(-16|-16):self, (16|16))",
        "rofs = exe(ADD, self from (-8|-32), INIT0?(8|32):0)",
        "row 1 oofs = exe(ADD, rofs, cofs, AND 0xffffffff)",
        "BR[1][0][0] = mop(LDWR, B+4, cofs, MSK_W1, top=B+0, len=8)",
        "row 2 AR[2][0] = exe(FML, BR[1][2][1].H1010, BR[1][0][1])",
        "mop(STWR, AR[4][3], C+12, oofs, MSK_W0, top=C+0, len=16, force)",
    ]


@pytest.mark.parametrize(("word", "right"), [(0, [9, 7]), (1, [6, 9])])
def test_results_do_not_land_on_what_the_host_wrote_later(word, right):
    kernel, at = counting(2)
    x = kernel.mop("LDWR", Window("x", 2), at)
    kernel.mop("STWR", Window("y", 2), at, x)
    host = cgra.Host()
    x, y = host.put([6, 7]), host.put([0, 0])
    host.launch(kernel, {"x": x, "y": y})
    host.write(x, [1, 1])
    assert not host.cost.drained  # a write elsewhere costs nothing
    host.write(y + 4 * word, [9])
    assert host.get(y).tolist() == right

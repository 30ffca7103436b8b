"""Interleaved timing, and the record of where it was done."""

import json
import multiprocessing
import os
import platform
import re
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import TypeVar

from tqdm.auto import tqdm

from minigrad.compiler.native.room import hand_back
from minigrad.compiler.native.toolchain import vector_bytes

T = TypeVar("T")
RESULTS = Path(__file__).parents[1] / "book" / "results"


def interleaved(
    jobs: Mapping[str, Callable[[], object]], rounds: int
) -> dict[str, list[float]]:
    """Seconds for each job in each round. Taking turns spreads any drift evenly."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for name in tqdm([*jobs] * rounds, desc="timing"):
        time.sleep(0.3)  # the last library's threads spin for a while before they rest
        start = time.perf_counter()
        result = jobs[name]()
        seconds[name].append(time.perf_counter() - start)
        del result
    return seconds


def in_a_new_process(f: Callable[..., T], *args: object) -> T:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(f, args)


def peak_bytes() -> int:
    """The most memory that this process has held."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


def forget_the_peak() -> None:
    """Have `peak_bytes` start again, from what is in use now."""
    hand_back()
    Path("/proc/self/clear_refs").write_text("5")


def machine(packages: Sequence[str]) -> str:
    """The processor and the versions, as a sentence."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if "model name" in line]
    processor = names[0] if names else platform.machine()
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    python = platform.python_version()
    hardware = f"{os.cpu_count()} cores ({processor}, {8 * vector_bytes()}-bit vectors)"
    return f"Measured on {hardware}, with Python {python}, {versions}."


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median, with the least and the greatest in brackets."""
    least, middle, most = (f"{f(values):,.{digits}f}" for f in (min, median, max))
    return f"{middle} ({least}–{most})"


def publish(
    name: str,
    paragraphs: Sequence[str],
    packages: Sequence[str],
    bars: Mapping[str, float],
) -> None:
    """Write one section of the benchmarks page, and its bars for the chart."""
    text = "\n\n".join([*paragraphs, machine(packages)]) + "\n"
    (RESULTS / f"{name}.md").write_text(text, encoding="utf-8")
    rounded = {title: round(x, 3) for title, x in bars.items()}
    (RESULTS / f"{name}.json").write_text(json.dumps(rounded, indent=1) + "\n")
    print(text)


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    return median(ours) / median(theirs)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)

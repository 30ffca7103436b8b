"""From C to a binary, by the compiler in the `ziglang` wheel, through a cache."""

import hashlib
import platform
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from minigrad.support.extras import require

HERE = Path(__file__).parent
# There is no -ffast-math, since NaN and infinity must keep their meaning.
FLAGS = "-O2 -g0 -w -fno-math-errno -fno-trapping-math -fno-strict-aliasing".split()  # noqa: SIM905
# On Linux, Python has loaded the C library already, and linking to it takes seconds.
NATIVE = ["-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
NATIVE += ["-mprefer-vector-width=512"] * (platform.machine() in ("x86_64", "AMD64"))
NATIVE += ["-nostdlib"] * (sys.platform == "linux")
# Pasting each job into its caller gains nothing, and can take most of the compiling.
NATIVE += ["-finline-hint-functions"]
WEB = ["--target=wasm32-freestanding", "-msimd128", "-mbulk-memory", "-nostdlib", "-s"]
WEB += ["-Wl,--no-entry", "-Wl,--export=run", "-Wl,--export=start"]


def compiler() -> list[str]:
    """The command. Without the wheel, the error says how to get it."""
    if sys.platform == "emscripten":
        raise RuntimeError('A browser has no C compiler. Leave out backend="c".')
    return [str(Path(require("ziglang", "native").__path__[0]) / "zig"), "cc"]


def binary(source: str, target: list[str]) -> Path:
    """The compiled file. Its name holds a hash of its source, and one of itself."""
    headers = [path.read_text("utf-8") for path in sorted(HERE.glob("*.h"))]
    key = _digest("\0".join([source, *headers, *FLAGS, *target, _processor()]).encode())
    folder = Path(require("platformdirs", "native").user_cache_dir("minigrad"))
    for path in folder.glob(f"{key}.*"):
        if path.suffixes[0] == f".{_digest(path.read_bytes())}":
            return path
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as workshop:
        text, made = Path(workshop, "program.c"), Path(workshop, "program.so")
        text.write_text(source, "utf-8")
        _run([*FLAGS, *target, f"-I{HERE}", str(text), "-o", str(made)])
        # In one step, so that another process never finds half a file.
        return made.replace(folder / f"{key}.{_digest(made.read_bytes())}.so")


def vector_bytes() -> int:
    """The size of this processor's registers, or of two where they are small."""
    return 64 if "__AVX512F__" in _processor() else 32


@cache
def _processor() -> str:
    """The compiler's own macros name its version, and what this processor can do."""
    return _run(["-march=native", "-dM", "-E", str(HERE / "minigrad.h")])


def _run(arguments: list[str]) -> str:
    done = subprocess.run([*compiler(), *arguments], capture_output=True, text=True)
    if done.returncode:
        advice = 'Leave out backend="c", and report this'
        raise RuntimeError(f"The C compiler failed. {advice}:\n{done.stderr}")
    return done.stdout


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]

"""Importing the libraries that only some features need."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which of the package's extras provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This feature needs {error.name}. In a clone of minigrad, run: "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from error

"""Showing the package's own code in a chapter, so that the two cannot drift apart."""

import inspect
import textwrap
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Listing:
    code: str

    def __repr__(self) -> str:
        return self.code

    def _repr_markdown_(self) -> str:
        return f"````python\n{self.code}\n````"


def source(*objects: Any) -> Listing:
    """The source of functions, methods or classes, highlighted in a notebook."""
    parts = [textwrap.dedent(inspect.getsource(x)).rstrip() for x in objects]
    return Listing("\n\n\n".join(parts))

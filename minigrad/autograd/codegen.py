"""From a traced graph to the text of a program (chapter 12)."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from minigrad.autograd.graph import topological_order
from minigrad.autograd.tensor import Array, Tensor

# The built-in ops that are written out. Any other is a call of its `forward`.
_ARITHMETIC = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "MatMul": "@"}
_UFUNCS = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide"}
_TEXT = {name: f"{{0}} {sign} {{1}}" for name, sign in _ARITHMETIC.items()}
_TEXT |= {
    name: f"np.{name.lower()}({{0}})"
    for name in ("Exp", "Log", "Sqrt", "Sin", "Cos", "Tanh")
}
_TEXT |= {
    "Affine": "{0} @ {1}.T + {2}",
    "Silu": "{0} * {1}",
    "Neg": "-{0}",
    "Power": "{0} ** {op.n}",
    "Relu": "np.maximum({0}, 0)",
    "Where": "np.where({0}, {1}, {2})",
    "Reshape": "{0}.reshape({op.shape})",
    "Transpose": "{0}.transpose({op.axes})",
    "BroadcastTo": "np.broadcast_to({0}, {op.shape})",
    "Sum": "{0}.sum({op.axis}, keepdims={op.keepdims})",
}
_LARGE = 2**16  # bytes. Smaller arrays are not worth freeing early or reusing.


def name_nodes(
    arguments: Sequence[Tensor], outputs: Sequence[Tensor], start: int
) -> tuple[dict[Tensor, str], list[Tensor], dict[str, Array], dict[str, Tensor]]:
    """Sort the nodes into inputs (x, w), constants (c) and lines of the program (v)."""
    names = {x: f"x{k}" for k, x in enumerate(arguments)}
    captured: list[Tensor] = []
    constants: dict[str, Array] = {}
    steps: dict[str, Tensor] = {}
    known: dict[Hashable, str] = {}
    # Only what the outputs depend on is visited, which drops the dead code.
    for node in topological_order(outputs, start, lambda x: x not in names):
        kind, uses = _built_in(node), tuple(names.get(x) for x in node.inputs)
        pure = kind not in (None, "UniformLike")  # a reader's own op may be random too
        if node.counter < start:  # it was there before the trace
            names[node] = f"w{len(captured)}"
            captured.append(node)
        elif kind in ("Identity", "Detach"):
            names[node] = names[node.inputs[0]]
        elif node.op is None or (pure and all(name in constants for name in uses)):
            key = (node.dtype, node._data.tobytes()) if node.ndim == 0 else node.counter
            names[node] = known.setdefault(key, f"c{len(constants)}")
            constants[names[node]] = node._data
        else:
            work = (repr(node.op), uses) if pure else node.counter
            names[node] = known.setdefault(work, f"v{len(steps)}")
            steps.setdefault(names[node], node)
    return names, captured, constants, steps


def generate(
    arguments: Sequence[Tensor], outputs: Sequence[Tensor], start: int
) -> tuple[str, Callable[..., list[Array]], list[Tensor]]:
    """The source, the function, and the Tensors from before `start` that it takes."""
    names, captured, constants, steps = name_nodes(arguments, outputs, start)
    results = [names[x] for x in outputs]
    needed = Counter(
        results + [names[x] for node in steps.values() for x in node.inputs]
    )
    scope: dict[str, Any] = {name: c for name, c in constants.items() if needed[name]}
    lines = [f"# {name} = {_describe(c)}" for name, c in scope.items()]
    lines.append(
        f"def compiled({', '.join(names[x] for x in [*arguments, *captured])}):"
    )
    lines += [f"    {line}" for line in _body(steps, names, needed, scope)]
    source = "\n".join([*lines, f"    return [{', '.join(results)}]"])
    exec(compile(source, "<mg.jit>", "exec"), scope := scope | {"np": np})
    return source, scope["compiled"], captured


def _body(
    steps: dict[str, Tensor],
    names: dict[Tensor, str],
    needed: Counter[str],
    scope: dict[str, Any],
) -> list[str]:
    lines, alone = [], set()  # arrays whose memory nothing else can be looking at
    for name, node in steps.items():
        kind, uses = _built_in(node) or "", [names[x] for x in node.inputs]
        needed.subtract(uses)
        dead = [x for x in dict.fromkeys(uses) if x in steps and not needed[x]]
        dead = [x for x in dead if steps[x]._data.nbytes >= _LARGE]
        text = _expression(node, uses, scope)
        if kind in _ARITHMETIC:
            spare = [x for x in dead if x in alone and _alike(steps[x], node)]
            if spare and kind in _UFUNCS:
                text = f"np.{_UFUNCS[kind]}({', '.join(uses)}, out={spare[0]})"
            alone.add(name)
        elif kind in ("Affine", "Relu"):
            alone.add(name)
        elif kind != "Compare":
            alone -= {*uses}  # the result may be a view
        lines.append(f"{name} = {text}  # {node.shape}")
        lines += [f"del {', '.join(dead)}"] * bool(dead)
    return lines


def _expression(node: Tensor, uses: list[str], scope: dict[str, Any]) -> str:
    kind, op = _built_in(node), node.op
    assert op is not None
    x = node.inputs[0] if node.inputs else node
    if kind == "Transpose" and vars(op)["axes"] == (1, 0):
        return f"{uses[0]}.T"
    if kind == "SumTo" and x.shape[x.ndim - node.ndim :] == node.shape:
        text = f"np.add.reduce({uses[0]}, {tuple(range(x.ndim - node.ndim))})"
    elif kind in _TEXT and np.isfinite(vars(op).get("n", 0)):
        text = _TEXT[kind].format(*uses, op=op)
    else:
        call = f"{type(op).__name__.lower()}_{len(scope)}"
        call = call if call.isidentifier() else f"op_{len(scope)}"
        scope[call], text = op.forward, f"{call}({', '.join(uses)})"
    return text if kind and node.ndim else f"np.asarray({text})"


def _alike(a: Tensor, b: Tensor) -> bool:
    return (a.shape, a.dtype) == (b.shape, b.dtype)


def _built_in(node: Tensor) -> str | None:
    kind = type(node.op)
    return kind.__name__ if kind.__module__.startswith("minigrad.") else None


def _describe(constant: Array) -> str:
    return f"{constant.dtype} {constant if constant.ndim == 0 else constant.shape}"

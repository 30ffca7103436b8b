"""The same C as a WebAssembly module that imports nothing (chapter 19)."""

from collections.abc import Callable
from dataclasses import replace

from minigrad.autograd.tensor import Array, Tensor
from minigrad.autograd.tree import Tree, tree_leaves
from minigrad.compiler.compiled import Compiled
from minigrad.compiler.native import to_c, toolchain
from minigrad.compiler.native.layout import Layout
from minigrad.compiler.passes import optimised

_EXPORTS = """
_Alignas(64) static char space[{size}];

void *start(void) {{ return space; }}

int run(void) {{
  int32_t *fault = (int32_t *)(space + {fault});
  *fault = 0;
  alone(run0, (void *[]){{space}});
  return *fault;
}}
"""


class WebModule:
    """`f` for Tensors like these arrays, starting from the present weights.

    The `binary` exports `start()`, the address from which places count in bytes, and
    `run()`. That takes one step and stores its updates, and returns 1 if an index was
    out of range. Every array lies in C order.
    """

    def __init__(self, f: Callable[..., Tree], *arrays: Array) -> None:
        toolchain.compiler()
        compiled, given = Compiled("numpy"), [*map(Tensor, arrays)]
        self.results = compiled.trace(f, given, {}, undo=True)
        if obstacle := compiled.obstacle or compiled.wiring.why_not_alone():
            raise RuntimeError(f"WebAssembly cannot run f, which {obstacle}.")
        program = compiled.traced
        updates = {k: x for k, x in program.updates.items() if k in program.inputs}
        if not (program.outputs or updates):
            raise ValueError(
                "WebAssembly needs f to return a Tensor, or to update one."
            )
        program = optimised(replace(program, updates=updates))
        plan = to_c.lower(program, calls_out=False)
        plan.note = "the results"  # copied first, since one may be a view of an input
        results = [plan.values[name] for name in program.results]
        copies = [plan.copy(plan.new(x.shape, x.dtype), x) for x in results]
        outputs, new = copies[: len(program.outputs)], copies[len(program.outputs) :]
        for name, x in zip(program.updates, new, strict=True):
            plan.copy(plan.values[name], x)
        inputs = [plan.values[name] for name in program.inputs]
        layout = Layout(plan, inputs, inputs + outputs)

        def place(x: Array) -> int:
            return layout.find(x)[1]

        exports = _EXPORTS.format(size=layout.sizes[0], fault=place(plan.fault))
        source = to_c.write(plan, layout) + exports
        self.binary = toolchain.binary(source, toolchain.WEB).read_bytes()
        self.has_updates = bool(updates)
        first = zip(inputs, compiled.wiring.inputs(*given), strict=True)
        # What to put at each place before the first run. The arguments come first.
        self.initial = [(place(x), array) for x, array in first]
        self.initial += [(place(c), c) for c in plan.constants]
        self.places = dict(zip(given + compiled.captured, map(place, inputs)))  # noqa: B905
        returned = [x for x in tree_leaves(self.results) if isinstance(x, Tensor)]
        self.places |= zip(returned, map(place, outputs), strict=True)

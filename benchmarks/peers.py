"""Per-example gradients, norms and clipped sums in PyTorch, Opacus and JAX."""

from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import torch
from opacus import GradSampleModule
from opacus.grad_sample import GradSampleModuleFastGradientClipping

from benchmarks import vgg
from minigrad.autograd.tensor import Array

Weights: TypeAlias = dict[str, Array]
Job: TypeAlias = Callable[[], Any]

cross_entropy = torch.nn.functional.cross_entropy


def _model(weights: Weights) -> Any:
    model = vgg.network(torch.nn)
    model.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
    return model


def torch_batch(weights: Weights, x: Array, y: Array) -> Job:
    model, images, labels = _model(weights), torch.tensor(x), torch.tensor(y)

    def job() -> Any:
        loss = cross_entropy(model(images), labels, reduction="sum")
        grads = torch.autograd.grad(loss, list(model.parameters()))
        return dict(zip(weights, grads, strict=True))

    return job


def torch_func(weights: Weights, x: Array, y: Array) -> Job:
    model, images, labels = _model(weights), torch.tensor(x), torch.tensor(y)
    params = model.state_dict()

    def loss(params: Any, image: Any, label: Any) -> Any:
        return cross_entropy(
            torch.func.functional_call(model, params, image[None]), label[None]
        )

    each = torch.func.vmap(torch.func.grad(loss), in_dims=(None, 0, 0))
    return lambda: each(params, images, labels)


def opacus_hooks(weights: Weights, x: Array, y: Array) -> Job:
    model, images, labels = _model(weights), torch.tensor(x), torch.tensor(y)
    hooked = GradSampleModule(model, loss_reduction="sum")

    def job() -> Any:
        cross_entropy(hooked(images), labels, reduction="sum").backward()
        grads = {name: p.grad_sample for name, p in model.named_parameters()}
        hooked.zero_grad(set_to_none=True)
        return grads

    return job


def opacus_ghost(weights: Weights, x: Array, y: Array, max_norm: float) -> Job:
    """Opacus's two backward passes: one for the norms, one for the reweighted loss."""
    model, images, labels = _model(weights), torch.tensor(x), torch.tensor(y)
    hooked = GradSampleModuleFastGradientClipping(
        model, loss_reduction="sum", max_grad_norm=max_norm, use_ghost_clipping=True
    )

    def job() -> Any:
        losses = cross_entropy(hooked(images), labels, reduction="none")
        losses.sum().backward(retain_graph=True)
        hooked.zero_grad(set_to_none=True)
        weighted = (hooked.get_clipping_coef() * losses).sum()
        hooked.disable_hooks()
        weighted.backward()
        hooked.enable_hooks()
        grads = {name: p.grad for name, p in model.named_parameters()}
        hooked.zero_grad(set_to_none=True)
        return grads

    return job


def jax_vmap(weights: Weights, x: Array, y: Array) -> Job:
    def loss(params: Any, image: Any, label: Any) -> Any:
        arrays = iter(params[name] for name in weights)
        h = image[None]
        for widths in vgg.BLOCKS:
            for _ in widths[1:]:
                h = jax.lax.conv(h, next(arrays), (1, 1), "SAME")
                h = jax.nn.relu(h + next(arrays)[:, None, None])
            size = (1, 1, 2, 2)
            h = jax.lax.reduce_window(
                h, -float("inf"), jax.lax.max, size, size, "VALID"
            )
        h = h.ravel()
        for _ in range(2):
            h = jax.nn.relu(next(arrays) @ h + next(arrays))
        return -jax.nn.log_softmax(next(arrays) @ h + next(arrays))[label]

    each = jax.jit(jax.vmap(jax.grad(loss), in_axes=(None, 0, 0)))
    arguments = jax.device_put((weights, x, y))
    return lambda: jax.block_until_ready(each(*arguments))

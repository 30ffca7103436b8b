"""Checks for chapter 20."""

from typing import Any

import numpy as np

import minigrad as mg
from minigrad.exercises.chapters.tools import close, exercise, expect, normal, require
from minigrad.nn.functional import scaled_dot_product_attention


def _random_gpt(make: Any, context: int, depth: int) -> Any:
    """The chapter's GPT in float64, with no weight left at 0 or 1."""
    model = make(65, context, 8, 2, depth).to(np.float64)
    for seed, p in enumerate(model.parameters()):
        p.data = 0.5 * normal(*p.shape, seed=seed)
    return model


@exercise("20.1")
def on_paper(result: Any, gradients: Any) -> None:
    traps = [(8, "That is the plain average."), (56, "The weights must add up to 1.")]
    expect("result", result, 7, "The exponentials are 5, 2 and 1.", traps)
    right = np.array([5, -14, 9]) / 4
    slips = [
        (right / 2, "Multiply by the gradient that arrives."),
        ([10, 0, 4], "Each value counts only by how far it is from y."),
        ([1.25, 0.5, 0.25], "Those are the gradients of the values."),
    ]
    expect("score_gradients", gradients, right, "They should add up to 0.", slips)


@exercise("20.2")
def a_jumble(one: Any, another: Any, make: Any) -> None:
    alphabet, texts = sorted(set(mg.data.shakespeare())), (one, another)
    for text in texts:
        require(isinstance(text, str) and len(text) >= 4, "Give four letters or more.")
        require(len(text) <= 32, "The context is 32 letters.")
        require({*text} <= {*alphabet}, f"{text!r} has a letter that the model lacks.")
    require(one != another, "The texts must differ.")
    require(len(one) == len(another), "The texts must be of the same length.")
    model = _random_gpt(make, 32, depth=1)
    model.places.weight.data = np.zeros((32, 8))
    logits = [model(np.array([[*map(alphabet.index, text)]]))[0, -1] for text in texts]
    require(one[-1] == another[-1], "The last letter makes the query, so it matters.")
    require(close(*logits), "It tells them apart. What does a sum not care about?")


@exercise("20.3")
def the_whole_backward_pass(backward: Any) -> None:
    q, k, v, grad = (
        normal(5, size, seed=seed) for seed, size in enumerate([4, 4, 3, 3])
    )

    def gradients(masked: bool, scale: float | None = None) -> Any:
        def attend(q: mg.Tensor, k: mg.Tensor, v: mg.Tensor) -> mg.Tensor:
            return scaled_dot_product_attention(q, k, v, is_causal=masked, scale=scale)

        return mg.vjp(attend, q, k, v)[1](grad)

    got = backward(q.copy(), k.copy(), v.copy(), grad.copy())
    require(isinstance(got, tuple | list) and len(got) == 3, "Return three gradients.")
    for n, hint in [
        (2, "The result is weights @ v."),
        (0, "A score gets its weight times <grad, its value − the result>."),
        (1, "The scores are q @ k.T, so k needs their gradient transposed."),
    ]:
        right = gradients(True)[n]
        traps = [
            (gradients(False)[n], "The mask is missing."),
            (gradients(True, 1)[n], "The scores are divided by a square root."),
            (2 * right, "The division by the square root has a slope too."),
        ]
        expect(f"The gradient of {'qkv'[n]}", got[n], right, hint, traps)


@exercise("20.4")
def do_not_start_again(next_logits: Any, make: Any) -> None:
    model, places = _random_gpt(make, 8, depth=2), []
    texts = np.array([[7, 3, 60, 3, 21, 9], [12, 40, 2, 2, 5, 33]])
    right, layer = model(texts), model.blocks[0].attention.key
    forward = layer.forward

    def counted(x: mg.Tensor) -> Any:
        places.append(x.size // 8)
        return forward(x)

    layer.forward = counted
    caches: list[list[Any]] = [[], []]
    for place in range(6):
        for n, cache in enumerate(caches):
            got = next_logits(model, int(texts[n, place]), cache)
            require(max(places, default=1) == 1, "A layer was given old places again.")
            hint = "Follow GPT and Block line by line, for one place."
            if place or n:
                hint = (
                    "The very first was right. Add the vector for this place, let it "
                    "see every key, unmasked, and keep each block's keys and values "
                    "apart, in `cache` alone."
                )
            expect(f"The result for place {place}", got, right[n, place], hint)

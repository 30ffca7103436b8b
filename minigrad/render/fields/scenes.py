"""Learning a volume from pictures in one call (chapter 18, "A scene of your own")."""

import warnings
from collections.abc import Sequence
from operator import call

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.tensor import Array
from minigrad.compiler.jit import jit
from minigrad.render.checks import triple
from minigrad.render.fields.encodings import HashGrid
from minigrad.render.fields.field import seeded
from minigrad.render.fields.network import Network
from minigrad.render.fields.radiance import RadianceField
from minigrad.render.fields.samplers import TableSampler
from minigrad.render.fields.training import train
from minigrad.render.fields.unbounded import UnboundedField
from minigrad.render.fields.volume import through_box
from minigrad.render.files.posed import checked_views
from minigrad.render.pixels import centres
from minigrad.render.tracing.camera import Camera
from minigrad.render.tracing.captures import subject

Views = list[tuple[Array, Camera]]

POOR = 20  # decibels, on the pictures that it was taught
FEW = 12  # pictures: it can learn this few by heart, and be wrong from anywhere else


def fit_volume(
    images: Sequence[ArrayLike] | Array,
    cameras: Sequence[Camera],
    bounds: ArrayLike | None = None,
    background: ArrayLike = 1.0,
    seed: int = 0,
    *,
    network: Network | None = None,
    samples: int = 64,
    steps: int = 800,
    batch_size: int = 1024,
    lr: float = 0.03,
    progress: bool = True,
    backend: str = "numpy",
) -> RadianceField:
    """Learn a scene from pictures of it, and the cameras that took them.

    With `bounds`, as for `RadianceField`, all that they show must lie within them, in
    front of a plain `background`. Without, it takes a box around the point that the
    cameras face. If most of the pictures' borders are `background`, the box is as wide
    as their view. Otherwise the result is an `UnboundedField`.

    It warns, with the likely cause, if it matches the pictures to less than 20 dB. The
    default network is a hash grid. The rest is as for `fit_image`.
    """
    views = checked_views(images, cameras)
    plain = _on_plain_ground(views, triple("background", background, grey=True))
    kind = UnboundedField if bounds is None and not plain else RadianceField
    # The less is known of where the scene lies, the finer the grid that it needs.
    grid = (5, 2, 2**17, 8, 96) if plain else (6, 2, 2**18, 16, 512)
    grid = grid if bounds is None else (4, 2, 2**15, 8, 64)
    with seeded(seed):
        network = network or Network(HashGrid(3, *grid), 4, 32, 1)
        box = _box(views, plain) if bounds is None else bounds
        field = kind(network, box, background, samples)
        (table, missed), run = _rays(views, field), jit(call, backend)

        def after_step(step: int) -> None:
            if step >= 32 and step % 16 == 0:
                field._survey(run)

        train(field, table, steps, batch_size, lr, progress, after_step, backend)
    if field.status != "finished":
        return field
    share = len(table.x) / sum(image.size // 3 for image, _ in views)
    error = share * np.mean(field.losses[-max(steps // 20, 1) :]) + missed
    if error > 10 ** (-POOR / 10):
        cause = _cause(
            bounds is not None and not plain, missed / error, steps * batch_size
        )
        score = f"{-10 * np.log10(error):.1f} dB"
        warnings.warn(
            f"The fit is poor: {score} on its own pictures. {cause}", stacklevel=2
        )
    elif kind is UnboundedField and len(views) < FEW:
        warnings.warn(
            f"From only {len(views)} pictures, new views will be poor. Take about 50.",
            stacklevel=2,
        )
    return field


def _on_plain_ground(views: Views, background: tuple[float, ...]) -> bool:
    """Whether three quarters of the pictures' borders are the background's colour."""
    borders = [x for im, _ in views for x in (im[0], im[-1], im[:, 0], im[:, -1])]
    return bool((abs(np.concatenate(borders) - background).max(1) < 0.02).mean() > 0.75)


def _box(views: Views, plain: bool) -> Array:
    centre, side = subject([camera for _, camera in views])
    if plain:
        slopes = [
            np.tan(np.radians(camera.fov_degrees) / 2) * max(len(im) / im.shape[1], 1)
            for im, camera in views
        ]
        side *= 2 * float(np.median(slopes))
    return np.array([centre - side / 2, centre + side / 2])


def _rays(views: Views, field: RadianceField) -> tuple[TableSampler, float]:
    """The rays that meet the field, and what the rest add to the mean squared error."""
    rays, colours, missed = [], [], []
    for image, camera in views:
        (height, width, _), pixels = image.shape, image.reshape(-1, 3)
        pair = camera.rays(centres((height, width)), height / width)
        inside = np.less(*through_box(*pair, field.bounds))
        inside |= isinstance(field, UnboundedField)
        rays.append(np.hstack(pair, dtype=np.float32)[inside])
        colours.append(pixels[inside])
        missed.append(np.sum((pixels[~inside] - field.background) ** 2))
    if not sum(map(len, rays)):
        raise ValueError(
            f"No camera sees the box {field.bounds.tolist()}. Check the bounds, "
            "and that the cameras face the scene."
        )
    table = TableSampler(np.concatenate(rays), np.concatenate(colours))
    return table, sum(missed) / sum(image.size for image, _ in views)


def _cause(boxed_in: bool, share_missed: float, rays_taught: int) -> str:
    if boxed_in:
        return "They show no plain background of the colour given. Leave out bounds."
    if share_missed > 0.3:
        return "Some of what they show is outside the box. Give wider bounds."
    if rays_taught < 200_000:
        return "It has seen few rays. Give it more steps."
    return (
        "The cameras may not belong to these pictures, in this order, or the scene or "
        "its light changed between them."
    )

"""Pictures with their cameras, as a folder with a `transforms.json` (chapter 18)."""

import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from numpy.typing import ArrayLike

from minigrad.autograd.tensor import Array
from minigrad.render.checks import MAX_PIXELS, as_image
from minigrad.render.files import dialects
from minigrad.render.files.images import read_picture, save_image
from minigrad.render.tracing.camera import Camera
from minigrad.storage import existing_file, write_whole

_ENDINGS = "", ".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG"


def load_views(
    path: str | os.PathLike[str],
    max_side: int | None = None,
    background: ArrayLike = 1.0,
) -> tuple[list[Array], list[Camera]]:
    """The images and cameras of a JSON file, or of a folder's `transforms.json`.

    A folder without one gives its `transforms_train.json`. The file may be NeRF's,
    instant-ngp's or nerfstudio's, and the pictures may have been shrunk since it was
    written. Frames whose pictures are missing are left out, with a warning. Fisheyes,
    masks and rolling shutters are refused. Poses are taken to be for the pixels as
    they are stored, unless only a picture's EXIF turn gives it the file's `w` and `h`.

    The other arguments are as for `load_image`. Once shrunk, the images may have 2²⁶
    pixels together.
    """
    source = Path(path).expanduser()
    if source.is_dir():
        both = source / "transforms.json", source / "transforms_train.json"
        source = next((file for file in both if file.is_file()), both[0])
    try:
        layout = json.loads(existing_file(source).read_bytes())
    except ValueError as error:
        raise ValueError(f"Cannot load {source}: it is not JSON ({error}).") from error
    frames = layout.get("frames") if isinstance(layout, dict) else None
    if not isinstance(frames, list) or not frames:
        raise ValueError(f'Cannot load {source}: it has no list of "frames".')

    images, cameras, missing = [], [], []
    for k, own in enumerate(frames):
        try:
            frame = dialects.merged(layout, own)
            name = source.parent / PureWindowsPath(frame["file_path"]).as_posix()
            files = [
                file for end in _ENDINGS if (file := Path(f"{name}{end}")).is_file()
            ]
            if not files:
                missing.append(name if name.suffix else f"{name}.png")
                continue
            image, stored = read_picture(files[0], max_side, background, upright=False)
            if not dialects.fits(frame, stored):
                image, stored = read_picture(files[0], max_side, background)
            cameras.append(dialects.to_camera(frame, stored, image.shape))
        except KeyError as error:
            raise ValueError(f"Cannot load {source}: frame {k} lacks {error}") from None
        except (TypeError, ValueError) as error:
            raise ValueError(f"Cannot load {source}: frame {k}: {error}") from error
        images.append(image)
        sizes = [x.size // 3 for x in images]
        to_come = min(sizes) * (len(frames) - 1 - k)  # so as to refuse at once
        if sum(sizes) + to_come > MAX_PIXELS:
            raise ValueError(
                f"Cannot load {source}: {len(frames)} images like {image.shape[:2]} "
                f"are more than {MAX_PIXELS:,} pixels. Shrink them with max_side."
            )
    if not images:
        raise FileNotFoundError(f"Cannot load {missing[0]}: there is no such file.")
    if missing:
        warnings.warn(
            f"{len(missing)} of the {len(frames)} frames have no picture, and are left "
            f"out. The first is {missing[0]}.",
            stacklevel=2,
        )
    return images, cameras


def save_views(
    images: Sequence[ArrayLike] | Array,
    cameras: Sequence[Camera],
    folder: str | os.PathLike[str],
) -> None:
    """Write `transforms.json`, and `r_0.png` and so on, into a `folder`, new or old."""
    views, frames = checked_views(images, cameras), []
    target = Path(folder).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    for k, (image, camera) in enumerate(views):
        save_image(image, target / f"r_{k}.png")
        frames.append(dialects.from_camera(camera, image.shape))
        frames[-1]["file_path"] = f"./r_{k}"
    # NeRF's own reader looks only here for the angle.
    layout = {"camera_angle_x": frames[0]["camera_angle_x"], "frames": frames}
    write_whole(target / "transforms.json", json.dumps(layout, indent=1).encode())


def checked_views(
    images: Sequence[ArrayLike] | Array, cameras: Sequence[Camera]
) -> list[tuple[Array, Camera]]:
    if len(images) != len(cameras) or not len(images):
        raise ValueError(
            "Give one camera for each image, and at least one: there are "
            f"{len(images)} images and {len(cameras)} cameras."
        )
    if not all(isinstance(camera, Camera) for camera in cameras):
        raise TypeError("Each camera must be a render.Camera, and images come first.")
    pictures = [as_image(images[k], f"Image {k}") for k in range(len(images))]
    return list(zip(pictures, cameras, strict=True))

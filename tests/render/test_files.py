"""Pictures and posed views, as people save them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageSequence

from minigrad import render
from minigrad.render.files import posed

BLOCKS = np.array(
    [[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [255] * 3, [51] * 3]]
)
RGB = BLOCKS.repeat(16, 0).repeat(16, 1).astype(np.uint8)
PICTURE, TRUTH = Image.fromarray(RGB), RGB / 255
DEEP = np.arange(32 * 48, dtype=np.uint16).reshape(32, 48) * 41
HOLE = np.where((RGB == 0).all(-1, keepdims=True), 1, TRUTH)


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def grey(levels):
    return np.dstack([levels] * 3)


@pytest.mark.parametrize(
    ("name", "picture", "options", "right"),
    [
        ("plain.png", PICTURE, {}, TRUTH),
        ("my photo.JPG", PICTURE, {"progressive": True}, TRUTH),
        ("misnamed.jpg", PICTURE, {"format": "PNG"}, TRUTH),
        ("print.jpg", PICTURE.convert("CMYK"), {}, TRUTH),
        ("palette.png", PICTURE.quantize(6), {}, TRUTH),
        ("grey.png", PICTURE.getchannel(0), {}, grey(TRUTH[..., 0])),
        ("bits.png", Image.fromarray(RGB[..., 0] > 99), {}, grey(RGB[..., 0] > 99)),
        ("deep.png", Image.fromarray(DEEP), {}, grey(DEEP / 65535)),
        (
            "deep hole.png",
            Image.fromarray(DEEP),
            {"transparency": 0},
            grey(np.where(DEEP, DEEP / 65535, 1)),
        ),
        (
            "alpha.png",
            Image.fromarray(np.dstack([RGB, RGB[..., 0] * 0 + 51])),
            {},
            0.8 + 0.2 * TRUTH,
        ),
        ("grey alpha.png", Image.new("LA", (48, 32), (0, 51)), {}, 0.8 + 0 * TRUTH),
        ("keyed.png", PICTURE, {"transparency": (0, 0, 0)}, HOLE),
        (
            "hole.png",
            (p := PICTURE.quantize(6)),
            {"transparency": p.getpixel((0, 31))},
            HOLE,
        ),
        ("phone.jpg", Image.fromarray(np.rot90(RGB)), {"exif": exif(6)}, TRUTH),
        ("selfie.png", Image.fromarray(RGB[:, ::-1]), {"exif": exif(2)}, TRUTH),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_every_kind_of_file_gives_the_picture(name, picture, options, right, tmp_path):
    picture.save(tmp_path / name, quality=98, subsampling=0, **options)
    image = render.load_image(tmp_path / name)
    assert image.dtype == np.float32
    assert_allclose(image, right, atol=0.02 if "jpg" in name.lower() else 1e-6)


def test_shrinking_saving_and_the_shipped_photograph(tmp_path):
    render.save_image(TRUTH * 2 - 0.2, tmp_path / "a.png")
    assert_allclose(
        render.load_image(tmp_path / "a.png"), (TRUTH * 2 - 0.2).clip(0, 1), atol=1e-6
    )
    assert render.load_image(tmp_path / "a.png", max_side=12).shape == (8, 12, 3)
    assert render.astronaut().shape == (256, 256, 3)
    with pytest.raises(ValueError, match="extension"):
        render.save_image(TRUTH, tmp_path / "a.what")
    assert [file.name for file in tmp_path.iterdir()] == ["a.png"]


def test_an_orbit_as_a_gif(tmp_path):
    frames = [
        render.sphere_on_floor().render(render.orbit(a), 16) for a in (0, 60, 120)
    ]
    render.save_gif(iter(frames), tmp_path / "a.gif", fps=10)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (3, 100, 0)
        gif.seek(2)
        assert_allclose(
            np.array(gif.convert("RGB")) / 255, frames[2].clip(0, 1), atol=0.01
        )
    with pytest.raises(ValueError, match="frames of one size"):
        render.save_gif([], tmp_path / "a.gif")


def test_files_that_cannot_be_read(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)).save(
        tmp_path / "a.png"
    )
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:2000])
    (tmp_path / "page.png").write_text("<html>")
    Image.new("1", (10000, 10000)).save(tmp_path / "large.png")
    Image.new("1", (20000, 10000)).save(tmp_path / "huge.png")
    causes = {"gone": "no such file", "cut": "truncated", "page": "not a picture"}
    for name, cause in (causes | {"large": "limit", "huge": "limit"}).items():
        with pytest.raises(
            (ValueError, FileNotFoundError), match=f"{name}.png.*{cause}"
        ):
            render.load_image(tmp_path / f"{name}.png")


def test_views_go_out_and_come_back(tmp_path):
    cameras = [*render.dome(2), render.Camera((1, 2, 3), (0, 1, 0), 70, up=(1, 1, 0))]
    images = [render.tabletop().render(camera, (6, 8)) for camera in cameras]
    render.save_views(images, cameras, tmp_path / "new")
    loaded, posed = render.load_views(tmp_path / "new")
    assert_allclose(loaded, images, atol=0.002)
    for a, b in zip(posed, cameras, strict=True):
        assert_allclose(*(c.rays(render.centres(3)) for c in (a, b)), atol=1e-12)


# In Blender's axes: a camera at y = -4 that looks along y, with x to its right and z
# up.
POSE = [[1, 0, 0, 0.5], [0, 0, -1, -4], [0, 1, 0, 1], [0, 0, 0, 1]]


def write(folder, encoding="utf-8", angle=np.pi / 2, **frame):
    (folder / "train").mkdir()
    PICTURE.save(folder / "train" / "r_0.png")
    frame = {
        "file_path": "./train/r_0",
        "rotation": 0.1,
        "transform_matrix": POSE,
    } | frame
    layout = {
        "camera_angle_x": angle,
        "frames": [{k: v for k, v in frame.items() if v}],
    }
    (folder / "transforms_train.json").write_text(json.dumps(layout), encoding)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"file_path": r"train\r_0.png"},
    ],
)
def test_nerfs_own_layout(options, tmp_path):
    write(tmp_path, **options)
    (image,), (camera,) = render.load_views(tmp_path)
    assert_allclose(image, TRUTH, atol=1e-6)
    origin, top_right = camera.rays([0.5, -0.25])
    assert origin.tolist() == [0.5, 1, -4]
    assert_allclose(top_right, np.array([1, 0.5, 1]) / 1.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"angle": 40}, "radians"),
        ({"transform_matrix": None}, "frame 0 lacks 'transform_matrix'"),
        ({"transform_matrix": [[1]]}, r"not \(4, 4\)"),
        ({"transform_matrix": np.diag([-1, 1, 1, 1]).tolist()}, "mirrors"),
        ({"file_path": "r_9"}, "r_9.png: there is no such file"),
    ],
)
def test_layouts_that_are_wrong(options, message, tmp_path):
    write(tmp_path, **options)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        render.load_views(tmp_path)


def capture(folder, picture=PICTURE, name="a.png", options=None, own=None, **words):
    picture.save(folder / name, **(options or {}))
    frame = {"file_path": "a", "transform_matrix": POSE} | (own or {})
    (folder / "transforms.json").write_text(json.dumps(words | {"frames": [frame]}))
    return folder


def slopes(folder, point, max_side=None):
    """How far right and down the ray through `point` goes, for each unit forward."""
    (image,), (camera,) = render.load_views(folder, max_side)
    x, y, z = camera.rays(point, len(image) / image.shape[1])[1]
    return x / z, -y / z


WIDE = {"camera_angle_x": 2.5}


@pytest.mark.parametrize("max_side", [None, 7])
@pytest.mark.parametrize(
    ("words", "right"),
    [
        ({"fl_x": 24}, (1, 2 / 3)),
        ({"fl_y": 16}, (1.5, 1)),
        ({"camera_angle_y": np.pi / 2}, (1.5, 1)),
        ({"x_fov": 90, "fl_x": 1}, (1, 2 / 3)),
        ({"fl_x": 240, "fl_y": 160, "w": 480.0, "h": 320.0, **WIDE}, (1, 1)),
        ({"fl_x": 240, "w": 480, "cx": 120, "cy": 80}, (1.5, 1)),
        ({"fl_x": 1, "fl_y": 1, "own": {"camera_angle_x": np.pi / 2}}, (1, 2 / 3)),
        ({"own": {"fl_x": 48, "cx": 0}, "cx": 9, **WIDE}, (1, 1 / 3)),
        ({"fl_x": 20, "fl_y": 16 / 1.2, "k1": 0.1}, (1, 1)),
        ({"fl_x": 24, "k4": 0, "is_fisheye": False, "aabb_scale": 4}, (1, 2 / 3)),
        ({"fl_x": 24, "rolling_shutter": [0, 0, 0], "name": "a.JPG"}, (1, 2 / 3)),
    ],
)
def test_every_dialect_gives_the_corners_ray(words, right, max_side, tmp_path):
    assert_allclose(slopes(capture(tmp_path, **words), [0.5, 0.5], max_side), right)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"camera_model": "OPENCV_FISHEYE"}, "OPENCV_FISHEYE is not supported"),
        ({"is_fisheye": True}, "is_fisheye"),
        ({"k4": 0.1}, "k4"),
        ({"rolling_shutter": [0, 0, 1]}, "rolling_shutter"),
        ({"own": {"mask_path": "mask.png"}}, "mask_path"),
        ({"w": 32, "h": 48}, "32 by 48, but the picture is 48 by 32"),
        ({"w": 0}, "w must be a positive number"),
        ({"fl_x": -3}, "fl_x is in pixels"),
        ({"k1": float("nan")}, "k1 must be finite"),
    ],
)
def test_what_would_change_the_rays_is_refused_by_name(words, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        render.load_views(capture(tmp_path, **WIDE | words))


def test_a_lens_that_folds_over_says_so():
    camera = render.Camera((0, 0, 0), (0, 0, 1), lens=render.Lens(k1=-0.5))
    assert_allclose(camera.rays([0.21875, 0])[1], np.array([1, 0, 2]) / 5**0.5)
    with pytest.raises(ValueError, match="folds"):
        camera.rays([0.5, 0])


@pytest.mark.parametrize(
    ("size", "turns"), [({}, 0), ({"w": 48, "h": 32}, 0), ({"w": 32, "h": 48}, -1)]
)
def test_a_pose_is_for_the_stored_pixels_if_they_fit(size, turns, tmp_path):
    capture(tmp_path, options={"exif": exif(6)}, **WIDE, **size)
    assert_allclose(
        render.load_views(tmp_path)[0][0], np.rot90(TRUTH, turns), atol=1e-6
    )


def test_a_lens_goes_out_and_comes_back_and_a_lost_picture_is_skipped(tmp_path):
    lens = render.Lens(0.03, -0.02, 1.1, 0.1, -0.05, 0.01, 0.004, -0.003)
    cameras = [render.Camera((1, 2, 3), (0, 1, 0), 60, lens=lens), *render.dome(2)]
    render.save_views([TRUTH] * 3, cameras, tmp_path)
    (tmp_path / "r_1.png").unlink()
    with pytest.warns(UserWarning, match="1 of the 3 frames.*r_1.png"):
        _, posed = render.load_views(tmp_path)
    for pair in zip(posed, cameras[::2], strict=True):
        assert_allclose(*(c.rays(render.centres(3), 2 / 3) for c in pair), atol=1e-9)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_jpeg_is_shrunk_as_its_png_is(orientation, tmp_path):
    large = Image.fromarray(np.uint8(255 * render.astronaut())).resize((1603, 1001))
    for name in ("a.jpg", "a.png"):
        large.save(tmp_path / name, quality=98, subsampling=0, exif=exif(orientation))
    a, b = (render.load_image(tmp_path / name, 50) for name in ("a.jpg", "a.png"))
    assert a.shape == ((31, 50, 3) if orientation == 1 else (50, 31, 3))
    assert render.psnr(a, b) > 42


def test_a_nan_in_a_file_is_refused(tmp_path):
    Image.fromarray(np.float32([[0, np.nan]])).save(tmp_path / "a.tiff")
    with pytest.raises(ValueError, match=r"a\.tiff: it has NaN"):
        render.load_image(tmp_path / "a.tiff")


@pytest.mark.parametrize("fps", [7, 30, 50, 60, 240])
@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_an_animation_takes_the_time_that_it_should(fps, name, tmp_path):
    frames = np.random.default_rng(0).random((60, 4, 4, 3))
    render.save_gif(frames, tmp_path / name, fps)
    with Image.open(tmp_path / name) as file:
        assert file.format.lower() == name[2:]
        lengths = [x.copy().info["duration"] for x in ImageSequence.Iterator(file)]
    assert min(lengths) >= 20
    assert sum(lengths) == pytest.approx(60_000 / fps, abs=10)


def test_an_animation_of_one_frame_and_of_an_unknown_format(tmp_path):
    render.save_gif([TRUTH], tmp_path / "a.gif")
    with pytest.raises(ValueError, match=r"\.gif, \.webp or \.png"):
        render.save_gif([TRUTH], tmp_path / "turn.mp4")
    assert [file.name for file in tmp_path.iterdir()] == ["a.gif"]


@pytest.mark.parametrize("sides", [[20, 20, 20], [2, 20, 20, 20], [2, 2, 35]])
def test_the_limit_is_on_all_the_pictures_together(sides, tmp_path, monkeypatch):
    images = [np.zeros((side, side)) for side in sides]
    render.save_views(images, render.dome(len(sides)), tmp_path)
    monkeypatch.setattr(posed, "MAX_PIXELS", sum(x.size for x in images))
    assert [len(image) for image in render.load_views(tmp_path)[0]] == sides
    monkeypatch.setattr(posed, "MAX_PIXELS", posed.MAX_PIXELS - 1)
    with pytest.raises(ValueError, match="Shrink them with max_side"):
        render.load_views(tmp_path)

"""A Sphinx extension that serves MathJax and the widget scripts from the site itself.

They are fetched with npm at build time and kept in `_build/npm`. Without npm the site
loads them from CDNs, and the build says so.
"""

import shutil
import subprocess
import tarfile
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging

# Folder on the site: the npm package, and which of its files the pages need.
PACKAGES = {
    "mathjax": (
        "mathjax@3.2.2",
        [
            "es5/tex-mml-chtml.js",
            "es5/output/chtml/fonts/woff-v2/*",
            "es5/input/tex/extensions/*",
        ],
    ),
    "requirejs": ("requirejs@2.3.8", ["require.js"]),
    "html-manager": (
        "@jupyter-widgets/html-manager@1.0.15",
        ["dist/embed-amd.js", "dist/*.woff2"],
    ),
    "anywidget": ("anywidget@0.11.0", ["dist/index.js"]),
}

logger = logging.getLogger(__name__)


def fetch(package: str, patterns: list[str], target: Path) -> None:
    """Unpack the wanted files of one package, without its dependencies or scripts."""
    stamp = target / "package.txt"
    if stamp.is_file() and stamp.read_text() == package:
        return
    npm = shutil.which("npm")
    if npm is None:
        raise FileNotFoundError("npm is not installed")
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", "--ignore-scripts", "--fetch-retries=1", package]
        subprocess.run(
            command, cwd=folder, check=True, capture_output=True, timeout=300
        )
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            for member in archive:
                name = member.name.removeprefix("package/")
                wanted = any(fnmatch(name, p) for p in [*patterns, "LICENSE*"])
                if (
                    wanted
                    and ".." not in name
                    and (file := archive.extractfile(member))
                ):
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    (target / name).write_bytes(file.read())
    stamp.write_text(package)


def use_local_scripts(app: Sphinx, config: Config) -> None:
    cache = Path(app.outdir).parent / "npm"
    try:
        for folder, (package, patterns) in PACKAGES.items():
            fetch(package, patterns, cache / "vendor" / folder)
    except (OSError, subprocess.SubprocessError) as error:
        logger.info(f"The site will use CDNs for maths and widgets: {error}")
        return
    config.html_static_path.append(str(cache))
    config["mathjax_path"] = "vendor/mathjax/es5/tex-mml-chtml.js"
    config["nb_ipywidgets_js"] = {
        "vendor/requirejs/require.js": {},
        "widget-paths.js": {},
        "vendor/html-manager/dist/embed-amd.js": {},
    }


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", use_local_scripts)
    return {"parallel_read_safe": True, "parallel_write_safe": True}

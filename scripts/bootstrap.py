"""Set-up shared by demo.py and test.py. It needs nothing but the standard library."""

import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADLESS = sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))

XVFB = ("xvfb", "xauth")
QT_LIBRARIES = (
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libgl1-mesa-dri",
    "libglib2.0-0",
    "libglx-mesa0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-image0",
    "libxcb-keysyms1",
    "libxcb-randr0",
    "libxcb-render-util0",
    "libxcb-shape0",
    "libxcb-xinerama0",
    "libxkbcommon-x11-0",
)


def run(*command: object) -> None:
    """Run a command, and exit with its status if it fails."""
    if status := subprocess.run([str(word) for word in command], check=False).returncode:
        sys.exit(status)


def install_debian_packages(*packages: str) -> None:
    """Install what is missing of `packages` on Debian and its kin. Elsewhere, do nothing."""
    if not shutil.which("apt-get") or not shutil.which("dpkg"):
        return
    # A dry run, unlike a look-up by name, accepts a renamed package that provides the old name.
    plan = subprocess.run(
        ["apt-get", "install", "--simulate", "--no-upgrade", "--no-install-recommends", *packages],
        capture_output=True,
        text=True,
        check=False,
    )
    if plan.returncode == 0 and "\nInst " not in plan.stdout:
        return
    print("Installing system packages:", *packages, flush=True)
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    apt_get = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    run(*apt_get, "update")
    run(*apt_get, "install", "--yes", "--no-upgrade", "--no-install-recommends", *packages)


def environment(name: str, *requirements: str) -> Path:
    """Make or update the virtual environment .venvs/`name`, and return its folder of programs."""
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may start these scripts
        sys.exit("napari-meanshift needs Python 3.11 or later.")
    folder = ROOT / ".venvs" / name
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("uv", path=programs.as_posix()):
        print(f"Setting up {folder}", flush=True)
        if not importlib.util.find_spec("ensurepip"):  # Debian packages it separately
            install_debian_packages("python3-venv")
        venv.create(folder, with_pip=True, clear=True, symlinks=os.name != "nt")
        run(programs / "python", "-m", "pip", "install", "--quiet", "uv")
    run(programs / "uv", "pip", "install", "--quiet", "--python", folder, *requirements)
    return programs

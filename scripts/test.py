"""Install tox into .venvs/test and run every check. Arguments are passed on to tox."""

import os
import sys
from pathlib import Path

from bootstrap import HEADLESS, QT_LIBRARIES, ROOT, XVFB, environment, install_debian_packages, run


def expose_pyenv_pythons() -> None:
    """Let tox find every Python of pyenv's, whose shims answer only for the selected one."""
    pyenv = Path(os.getenv("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = map(str, sorted(pyenv.glob("versions/3.*/bin")))
    os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], *folders])


if __name__ == "__main__":
    programs = environment("test", "tox", "tox-uv")
    install_debian_packages(*QT_LIBRARIES, *(XVFB if HEADLESS else ()))
    expose_pyenv_pythons()
    os.environ.setdefault("UV_PYTHON_DOWNLOADS", "never")  # skip a missing version, without a wait
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
    # Whichever Python runs this script is tested too, so there is always at least one.
    this_python = f"tox.env_list+=py{sys.version_info.major}{sys.version_info.minor}"
    tox = [programs / "tox", "run", "--conf", ROOT / "tox.ini", "--override", this_python]
    tox.append("--recreate")  # else tox fails on the folder that a skipped version left behind
    run(*(screen if HEADLESS else ()), *tox, *sys.argv[1:])

"""Install napari-meanshift into .venvs/demo and run its demo. Arguments are passed on."""

import sys

from bootstrap import HEADLESS, QT_LIBRARIES, ROOT, environment, install_debian_packages, run

if __name__ == "__main__":
    programs = environment("demo", "--editable", f"{ROOT}[all]")
    if not HEADLESS:
        install_debian_packages(*QT_LIBRARIES)
    run(programs / "napari-meanshift", "demo", *sys.argv[1:])

"""Makes, in build/packages, a wheel that needs nothing of this machine, from a finished build."""

import importlib.metadata
import os
import shutil
import sys
import tempfile
from pathlib import Path

import runtimes
from build import PACKAGES, System, add_data, add_runtime, copy_licence, needs_of, output_of


def run(*module: str | Path) -> None:
    output_of(sys.executable, "-m", *module)


def build_wheel(folder: Path) -> None:
    """As `pip wheel` would, but in build, so that what was tested is what is packed."""
    settings = [
        f"build-dir={runtimes.BUILD}",
        "install.components=program;python",
        # As ./dev has them, so that nothing is compiled again.
        "cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON",
        f"cmake.define.CMAKE_UNITY_BUILD={os.environ.get('COVEY_UNITY') or 'ON'}",
    ]
    options = [f"--config-settings={setting}" for setting in settings]
    run("pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, *options, ".")


def complete(package: Path, system: System) -> None:
    """Adds what the archive has, but for the libraries, which auditwheel brings."""
    needed = add_runtime(package, system) + needs_of(package / "bin/covey")
    for library in system.closure(needed).values():
        copy_licence(system.root, library.package, package)
    add_data(package)
    nanobind = importlib.metadata.distribution("nanobind").read_text("licenses/LICENSE")
    assert nanobind
    (package / "share/doc/covey/third-party/nanobind").write_text(nanobind)


def main(architecture: str) -> None:
    # auditwheel looks for patchelf on the path.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory(prefix="covey-package-") as name:
        scratch = Path(name)
        build_wheel(scratch)
        (wheel,) = scratch.glob("*.whl")
        run("wheel", "unpack", "--dest", scratch, wheel)
        (package,) = scratch.glob("*/covey")
        complete(package, System(Path("/"), architecture))
        run("wheel", "pack", "--dest-dir", scratch, package.parent)
        # Each library gets a name of its own, so none is mistaken for PyTorch's or Python's.
        run("auditwheel", "repair", "--wheel-dir", scratch / "repaired", wheel)
        (repaired,) = scratch.glob("repaired/*.whl")
        PACKAGES.mkdir(exist_ok=True)
        print(shutil.move(repaired, PACKAGES / repaired.name))


if __name__ == "__main__":
    main(sys.argv[1])

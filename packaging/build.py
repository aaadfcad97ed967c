"""Makes a .deb and a relocatable archive, in build/packages, from a finished build."""

import argparse
import gzip
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import runtimes

PACKAGES = runtimes.BUILD / "packages"
DATA = Path("/usr/share/datasets/fashion-mnist")
# Their code is compiled into the program.
BUILT_IN = (
    "libboost1.74-dev",
    "libcli11-dev",
    "libjs-chart.js",
    "libxsimd-dev",
    "libxtensor-dev",
    "nlohmann-json3-dev",
    "rapidjson-dev",
    "xtl-dev",
)
CONTROL = """\
Package: covey
Version: {version}
Architecture: {architecture}
Maintainer: The covey project
Section: science
Priority: optional
Installed-Size: {kibibytes}
Depends: {depends}
Recommends: dataset-fashion-mnist
Suggests: ffmpeg, openssh-client
Description: train and run one neural network on a few small machines
 covey measures and decides when to synchronise, what to send, how to overlap
 transfers with compute, and where each layer runs.
"""


@dataclass(frozen=True)
class Library:
    file: Path
    package: str
    dependency: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needs_of(binary: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "--dynamic", binary))


class System:
    """The Debian libraries that the program was built against."""

    def __init__(self, root: Path, architecture: str) -> None:
        self.root = root
        self.architecture = architecture
        self.triplet = f"{runtimes.MACHINES[architecture]}-linux-gnu"
        self.known: dict[str, tuple[str, str]] = {}
        for file in (root / "var/lib/dpkg/info").glob("*.shlibs"):
            package, _, suffix = file.stem.partition(":")
            # Cross and 32-bit packages offer libraries of the same names, in other folders.
            files = "" if suffix else file.with_suffix(".list").read_text()
            if suffix != architecture and f"/lib/{self.triplet}/" not in files:
                continue
            entries = re.findall(r"(?m)^([^\s:]+)\s+(\S+)\s+(.+)$", file.read_text())
            for stem, number, wanted in entries:
                for name in (f"{stem}.so.{number}", f"{stem}-{number}.so"):
                    # The others name this machine's patch level, which Debian 12 need not have.
                    self.known[name] = (package, wanted if package == "libc6" else package)

    def library(self, name: str) -> Library:
        places = (self.root / folder / self.triplet / name for folder in ("usr/lib", "lib"))
        return Library(next(file for file in places if file.exists()), *self.known[name])

    def closure(self, names: list[str]) -> dict[str, Library]:
        """Without the C library, which must be the machine's own."""
        found: dict[str, Library] = {}
        while names:
            if (name := names.pop()) in found or self.known[name][0] == "libc6":
                continue
            found[name] = self.library(name)
            names += needs_of(found[name].file)
        return found


def copy_licence(root: Path, package: str, prefix: Path) -> None:
    target = prefix / "share/doc/covey/third-party"
    shutil.copyfile(root / "usr/share/doc" / package / "copyright", target / package)


def add_runtime(prefix: Path, system: System) -> list[str]:
    """Adds ONNX Runtime, Arrow and the built-in licences. Returns what lib/covey needs."""
    libraries, licences = prefix / "lib/covey", prefix / "share/doc/covey/third-party"
    runtimes.unpack_onnxruntime(system.architecture, libraries, licences)
    runtimes.unpack_arrow(system.architecture, libraries, licences)
    for package in BUILT_IN:
        copy_licence(system.root, package, prefix)
    needed = (name for library in libraries.iterdir() for name in needs_of(library))
    return [name for name in needed if not (libraries / name).exists()]


def add_data(prefix: Path) -> None:
    """What a package without Debian must hold itself."""
    shutil.copytree(DATA, prefix / DATA.relative_to("/usr"))
    copy_licence(Path("/"), "dataset-fashion-mnist", prefix)
    # Debian's notices refer to these for their full texts.
    common = prefix / "share/doc/covey/third-party/common-licenses"
    shutil.copytree("/usr/share/common-licenses", common)


def stage(build: Path, prefix: Path, system: System) -> list[str]:
    """Installs what both packages hold, and returns the libraries that it needs."""
    output_of("cmake", "--install", build, "--prefix", prefix, "--component", "program", "--strip")
    return needs_of(prefix / "bin/covey") + add_runtime(prefix, system)


def make_deb(build: Path, tree: Path, system: System, version: str) -> Path:
    needed = stage(build, tree / "usr", system)
    page = tree / "usr/share/man/man1/covey.1"
    page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
    page.unlink()
    (tree / "DEBIAN").mkdir()
    control = CONTROL.format(
        version=version,
        architecture=system.architecture,
        kibibytes=sum(file.stat().st_size for file in tree.rglob("*")) // 1024,
        depends=", ".join(sorted({system.known[name][1] for name in needed})),
    )
    (tree / "DEBIAN/control").write_text(control)
    output_of("chmod", "-R", "u=rwX,go=rX", tree)
    target = PACKAGES / f"covey_{version}_{system.architecture}.deb"
    output_of("dpkg-deb", "--root-owner-group", "-z3", "--build", tree, target)
    return target


def make_archive(build: Path, scratch: Path, system: System, version: str) -> Path:
    prefix = scratch / f"covey-{version}-linux-{system.architecture}"
    for name, library in system.closure(stage(build, prefix, system)).items():
        shutil.copyfile(library.file, prefix / "lib/covey" / name)
        copy_licence(system.root, library.package, prefix)
    add_data(prefix)
    target = PACKAGES / f"{prefix.name}.tar.gz"
    output_of("tar", "--owner=0", "--group=0", "-C", scratch, "-czf", target, prefix.name)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("architecture", choices=runtimes.MACHINES)
    parser.add_argument("--sysroot", type=Path, default=Path("/"))
    given = parser.parse_args()
    cache = (given.build / "CMakeCache.txt").read_text()
    version = re.findall(r"CMAKE_PROJECT_VERSION:STATIC=(.+)", cache)[0]
    system = System(given.sysroot, given.architecture)
    PACKAGES.mkdir(parents=True, exist_ok=True)
    for make in (make_deb, make_archive):
        with tempfile.TemporaryDirectory(prefix="covey-package-") as scratch:
            print(make(given.build, Path(scratch), system, version))


if __name__ == "__main__":
    main()

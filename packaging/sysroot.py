"""Unpacks Debian's arm64 packages, with all that they need, into build/sysroot-arm64.

This machine's own packages and architectures stay as they are, and it needs no root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import runtimes

SYSROOT = runtimes.BUILD / "sysroot-arm64"


def download(packages: list[str]) -> list[Path]:
    state = runtimes.BUILD / "apt-arm64"
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures::": "arm64",
        "APT::Sandbox::User": "root",
        "APT::Update::Post-Invoke": "",
        "Debug::NoLocking": "true",
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": state / "status",
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    subprocess.run([*apt, "update"], check=False)  # One broken source need not stop it.
    subprocess.run([*apt, "install", "-d", "--no-install-recommends", *packages], check=True)
    return sorted((state / "archives").glob("*.deb"))


def unpack(package: Path) -> None:
    """Also leaves what `build.py` reads of an installed package, where dpkg would."""
    subprocess.run(["dpkg-deb", "--extract", package, SYSROOT], check=True)
    shlibs = subprocess.run(["dpkg-deb", "--info", package, "shlibs"], capture_output=True)
    info = SYSROOT / "var/lib/dpkg/info"
    info.mkdir(parents=True, exist_ok=True)
    (info / f"{package.name.split('_')[0]}:arm64.shlibs").write_bytes(shlibs.stdout)


def confine_links() -> None:
    for link in SYSROOT.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(SYSROOT / target.relative_to("/"), link.parent))


def describe_processors() -> None:
    """qemu shows this machine's /proc/cpuinfo unless the sysroot has one, and ONNX Runtime crashes
    on an x86-64 one. These are the cores of a Raspberry Pi 4, which the tests emulate."""
    core = (
        "Features\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    )
    core += "CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
    (SYSROOT / "proc").mkdir(exist_ok=True)
    cores = (f"processor\t: {number}\n{core}" for number in range(os.cpu_count() or 1))
    (SYSROOT / "proc/cpuinfo").write_text("".join(cores))


def main(headers: str, packages: list[str]) -> None:
    """`headers` is a folder with ONNX Runtime's, which are the same for every processor."""
    stamp = SYSROOT / "packages"
    wanted = " ".join([runtimes.ONNXRUNTIME, runtimes.GENAI, runtimes.ARROW, *packages])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(SYSROOT, ignore_errors=True)
    for package in download(packages):
        unpack(package)
    confine_links()
    describe_processors()
    shutil.copytree(headers, SYSROOT / "usr/include/onnxruntime")
    libraries, licences = SYSROOT / "usr/lib/aarch64-linux-gnu", SYSROOT / "usr/share/doc"
    runtimes.unpack_onnxruntime("arm64", libraries, licences)
    runtimes.unpack_arrow("arm64", libraries, licences, SYSROOT / "usr/include")
    stamp.write_text(wanted)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])

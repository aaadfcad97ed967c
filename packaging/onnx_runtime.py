"""The makers' own build of ONNX Runtime, which their Python wheel carries."""

import platform
import subprocess
import sys
import zipfile
from pathlib import Path

VERSION = "1.32.0"
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
BUILD = Path(__file__).resolve().parent.parent / "build"


def unpack(architecture: str, libraries: Path, licences: Path) -> None:
    folder = BUILD / "wheels" / f"{architecture}-{VERSION}"
    if not any(folder.glob("*.whl")):
        tag = f"manylinux_2_28_{MACHINES[architecture]}"
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--platform", tag]
        download = [sys.executable, "-m", "pip", "download", "--dest", str(folder), *options]
        subprocess.run([*download, f"onnxruntime=={VERSION}"], check=True)
    wanted = {
        f"capi/libonnxruntime.so.{VERSION}": libraries / "libonnxruntime.so.1",
        "LICENSE": licences / "onnxruntime",
        "ThirdPartyNotices.txt": licences / "onnxruntime-third-parties",
    }
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        for member, target in wanted.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(wheel.read(f"onnxruntime/{member}"))


if __name__ == "__main__":
    (own,) = (name for name, machine in MACHINES.items() if machine == platform.machine())
    unpack(own, Path(sys.argv[1]) / "lib", Path(sys.argv[1]) / "share")

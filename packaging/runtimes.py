"""The makers' own builds of ONNX Runtime, GenAI and Apache Arrow, from their wheels."""

import platform
import subprocess
import sys
import zipfile
from pathlib import Path

ONNXRUNTIME = "1.32.0"
GENAI = "0.18.0"
ARROW = "25.0.1"
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
BUILD = Path(__file__).resolve().parent.parent / "build"


def extract(package: str, version: str, architecture: str, wanted: dict[str, Path]) -> None:
    """`wanted` says where each file or folder of the wheel goes."""
    folder = BUILD / "wheels" / f"{architecture}-{version}"
    if not any(folder.glob("*.whl")):
        tag = f"manylinux_2_28_{MACHINES[architecture]}"
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--platform", tag]
        download = [sys.executable, "-m", "pip", "download", "--dest", str(folder), *options]
        subprocess.run([*download, f"{package}=={version}"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        for member, target in wanted.items():
            copy(zipfile.Path(wheel, member), target)


def copy(source: zipfile.Path, target: Path) -> None:
    if source.is_dir():
        for child in source.iterdir():
            copy(child, target / child.name)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes())


def unpack_onnxruntime(architecture: str, libraries: Path, licences: Path) -> None:
    wanted = {
        f"onnxruntime/capi/libonnxruntime.so.{ONNXRUNTIME}": libraries / "libonnxruntime.so.1",
        "onnxruntime/LICENSE": licences / "onnxruntime",
        "onnxruntime/ThirdPartyNotices.txt": licences / "onnxruntime-third-parties",
    }
    extract("onnxruntime", ONNXRUNTIME, architecture, wanted)
    # For its tokenizers and chat templates.
    wanted = {
        "onnxruntime_genai/libonnxruntime-genai.so": libraries / "libonnxruntime-genai.so.0",
        "onnxruntime_genai/LICENSE": licences / "onnxruntime-genai",
        "onnxruntime_genai/ThirdPartyNotices.txt": licences / "onnxruntime-genai-third-parties",
    }
    extract("onnxruntime-genai", GENAI, architecture, wanted)


def unpack_arrow(
    architecture: str, libraries: Path, licences: Path, headers: Path | None = None
) -> None:
    major, minor, _ = map(int, ARROW.split("."))
    names = (f"lib{name}.so.{100 * major + minor}" for name in ("arrow", "parquet"))
    wanted = {f"pyarrow/{name}": libraries / name for name in names}
    wanted[f"pyarrow-{ARROW}.dist-info/licenses/LICENSE.txt"] = licences / "arrow"
    wanted[f"pyarrow-{ARROW}.dist-info/licenses/NOTICE.txt"] = licences / "arrow-notice"
    if headers:
        wanted["pyarrow/include/"] = headers
    extract("pyarrow", ARROW, architecture, wanted)


if __name__ == "__main__":
    (own,) = (name for name, machine in MACHINES.items() if machine == platform.machine())
    prefix = Path(sys.argv[2])
    if sys.argv[1] == "arrow":
        unpack_arrow(own, prefix / "lib", prefix / "share", prefix / "include")
    else:
        unpack_onnxruntime(own, prefix / "lib", prefix / "share")

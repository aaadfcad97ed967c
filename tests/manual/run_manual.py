"""Runs the `covey` commands in the manual's `sh` blocks, and holds the references against --help.

Each page gets a fresh folder with small stand-ins for the reader's files, and its first TOML block
as job.toml. Training is cut short, and whatever names another machine is pointed at this one."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = sys.argv[1]


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def run(*command: str | Path, folder: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stderr}"
    return done.stdout


def write_stand_ins(folder: Path) -> None:
    run(sys.executable, ROOT / "tests/end_to_end/training_case.py", "write", folder)
    (folder / "net.onnx").rename(folder / "resnet18.onnx")
    copies = {"photos": "gate", "shop": "gate", "depot": "shed", "stall": "barn", "test": "shed"}
    for name, node in copies.items():
        shutil.copytree(folder / node / "train", folder / name)
    run("ffmpeg", "-f", "lavfi", "-i", "testsrc=d=0.2:s=32x32", folder / "clip.mp4")
    shutil.copytree(ROOT / "apps/jobs", folder / "apps/jobs")
    write = f"import decoders; decoders.write_decoder({str(folder / 'smollm')!r})"
    run(sys.executable, "-B", "-c", write, folder=ROOT / "tests/program")


@contextmanager
def started(words: list[str], folder: Path, awaited: str) -> Iterator[str]:
    """Gives the rest of the line that has `awaited`."""
    with subprocess.Popen(
        [PROGRAM, *words], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            assert process.stdout
            line = next((line for line in process.stdout if awaited in line), None)
            assert line, f"{words} never said {awaited!r}"
            yield line.split(awaited)[1].strip()
        finally:
            process.kill()


def obey(words: list[str], folder: Path) -> None:
    verb = words[0]
    if verb in ("node", "inspect"):
        job = ["train", "--set=node=[{name='shed', launch='join'}]", "--set=cluster.tls=certs"]
        if "--tls" in words:
            shutil.copytree(folder / "certs/shed", folder / words[words.index("--tls") + 1])
        with started(job if "--tls" in words else job[:-1], folder, "covey inspect ") as rest:
            here = [re.sub(r"^[\w.]+:\d+$", rest.split()[0], word) for word in words]
            with started(here, folder, "Joined" if verb == "node" else "has not joined"):
                return
    settings = ["stop.steps=3"] if verb == "train" else []
    if "job.toml" in words and '"ssh"' in (folder / "job.toml").read_text():
        settings += ["node=[{name='desk'}, {name='shed'}]", "cluster.listen=127.0.0.1:0"]
    here = [re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:0", word) for word in words]
    if verb == "serve":
        with started(here, folder, "Serving"):
            return
    run(PROGRAM, *here, *(f"--set={setting}" for setting in settings), folder=folder)


def run_page(page: Path, stand_ins: Path, folder: Path) -> int:
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("covey ")]
    # Those that need PyTorch are left to tests/python.
    needs_torch = {"--", "model.source=script", "convert"}
    commands = [words for words in commands if not needs_torch & set(words)]
    shutil.copytree(stand_ins, folder)
    if (example := ROOT / "examples" / page.stem).is_dir():
        shutil.copytree(example, folder, dirs_exist_ok=True)
    (folder / "job.toml").write_text(next(iter(blocks(page, "toml")), ""))
    for words in commands:
        print(f"{page.name}: {shlex.join(words)}", flush=True)
        obey(words[1:], folder)
    return len(commands)


def complete(*words: str) -> list[str]:
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _covey; echo "${COMPREPLY[@]}"'
    )
    return run("bash", "-c", script, ROOT / "packaging/covey.bash", PROGRAM, *words).split()


def check_references(*command: str) -> int:
    """Walks the commands as the shell's completion does, and returns how many there are."""
    assert "Example:\n  covey " in run(PROGRAM, *command, "--help"), command
    options = set(complete(*command, "--")) - {"--help", "--version"}
    inner = complete(*command, "")
    assert options or inner, command
    for name in ("docs/commands.md", "packaging/covey.1"):
        text = (ROOT / name).read_text().replace("\\-", "-")
        missing = [word for word in (*options, " ".join(command)) if word not in text]
        assert not missing, f"{name} lacks {missing} of {command}"
    return sum(check_references(*command, name) for name in inner) or 1


def check_links(page: Path) -> None:
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), f"{page.name} links to {target}"
        headings = re.findall(r"(?m)^#+ (.+)", linked.read_text()) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
        assert not anchor or anchor in anchors, f"{page.name} links to {target}#{anchor}"


with tempfile.TemporaryDirectory() as name:
    os.environ["XDG_STATE_HOME"] = os.environ["XDG_CACHE_HOME"] = name
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
    files = Path(name, "stand-ins")
    files.mkdir()
    write_stand_ins(files)
    assert check_references() >= 11
    assert sum(run_page(page, files, Path(name, page.stem)) for page in pages) >= 20
    for page in pages:
        check_links(page)

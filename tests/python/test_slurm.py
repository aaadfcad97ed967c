"""examples/site.sbatch runs a site on a real Slurm cluster, which has this machine as its node."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from common import assert_close
from conftest import PROGRAM
from examples_data import EXAMPLES, write_texts
from safetensors.torch import load_file

UNPACKED = EXAMPLES.parent / "build/unpacked/usr"
FOLDERS = [PROGRAM.parent, Path(sys.executable).parent, UNPACKED / "bin", UNPACKED / "sbin"]
PATH = os.pathsep.join([*map(str, FOLDERS), os.environ["PATH"], "/usr/sbin"])
NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]

JOB_AND_SITE = """
    covey train --out run --json --set model.source=script --set cluster.workers=1 \\
      --set cluster.listen=127.0.0.1:7000 &
    JOIN=127.0.0.1:7000 OPTIONS="--name worker-1" PROCESSES=2 \\
      sbatch --wait --quiet --output site.log "$@" || { cat site.log >&2; exit 1; }
    wait $!
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="slurmd and its namespaces need root")
@pytest.mark.skipif(not shutil.which("slurmd-wlm", path=PATH), reason="needs Debian's slurmd")
def test_a_batch_job_of_two_processes_is_one_worker(jobs):
    # The cluster cannot reach a model hub.
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors", "tokenizer*", "vocab.txt"]
    model = snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=files)
    cluster = [*NAMESPACES, "bash", Path(__file__).with_name("slurm_cluster.bash")]
    script = [EXAMPLES / "lora.py", *write_texts(jobs.folder), "--model", model]
    site = [EXAMPLES / "site.sbatch", *script, "--steps", 10, "--batch", 2]
    job = jobs.start("env", f"PATH={PATH}", *cluster, "bash", "-c", JOB_AND_SITE, "-", *site).wait()

    assert (job.summary["steps"], job.summary["accuracy"], job.summary["left"]) == (10, 1, [])
    # Two processes take four of the sixteen texts in each step.
    epochs = [event["figures"].get("epoch", 0) for event in jobs.events("log")]
    assert max(epochs) == 2.5
    saved = load_file(jobs.folder / "adapter-0/adapter_model.safetensors")
    named = {
        key.replace(".modules_to_save", "").replace(".default", ""): tensor
        for key, tensor in jobs.model().items()
    }
    assert_close(saved, named, 0)

"""Other programs' versions, and other people's networks and certificates."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from making import separable, write_model, write_table

JOB = ("model.source=mlp", "data.source=a.csv")


@pytest.mark.parametrize("lacking", ["vsync", "fps_mode"])
def test_video_is_read_by_an_ffmpeg_that_lacks_either_option(covey, monkeypatch, lacking):
    real = shutil.which("ffmpeg")
    subprocess.run(
        [real, "-v", "error", "-f", "lavfi", "-i", "testsrc=d=1:r=5", "a.mkv"], check=True
    )
    refusal = f"[error] Unrecognized option '{lacking}'."
    Path("ffmpeg").write_text(
        f'#!/bin/sh\ncase "$*" in *-{lacking}*) echo "{refusal}" >&2; exit 8;; esac\n'
        f'exec {real} "$@"\n'
    )
    Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd(), prepend=os.pathsep)
    write_model("(float[1,3,4,4] x) => (float[1,3,1,1] y) { y = GlobalAveragePool(x) }")
    covey.infer("model.source=m.onnx", "infer.input=a.mkv")
    assert len(np.load("results/y.npy")) == 5


@pytest.mark.parametrize("host", ["[::1]", "127.0.0.1"])
def test_a_job_on_every_address_takes_nodes_of_both_families(covey, host):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6")
    write_table("a.csv", separable([0, 1]))
    keys = [
        *JOB,
        "stop.steps=3",
        "cluster.listen=[::]:0",
        "cluster.insecure=true",
        'node=[{launch="join"}]',
    ]
    job = covey.start("train", "--out", "run", keys=keys)
    covey.start("node", "--join", f"{host}:{job.address.rsplit(':')[-1]}", "--data", "a.csv")
    job.wait()


def test_the_authority_may_be_an_intermediate(covey):
    def certify(file, name, *options):
        key = ["-newkey", "ed25519", "-nodes", "-keyout", f"{file}.key", "-out", f"{file}.crt"]
        subprocess.run(
            ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", *options],
            check=True,
            capture_output=True,
        )

    certify("root", "company")
    certify("authority", "team", "-CA", "root.crt", "-CAkey", "root.key")
    signed = ["-CA", "authority.crt", "-CAkey", "authority.key"]
    certify("node", "coordinator", *signed, "-addext", "basicConstraints=CA:FALSE")
    write_table("a.csv", separable([0, 1]))
    covey.train(*JOB, "cluster.tls=.", "cluster.launch=process")

"""The rules of macOS, Windows, GPUs and schedulers, simulated."""

import json
import os
import subprocess
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import samples
import threadpoolctl
import torch

import veclearn as vl
from veclearn import atomic, machine, run, store
from veclearn.errors import OptionError, OutputError, VeclearnError
from veclearn.networks import autoencoder, devices, team

ROWS = samples.blobs()[0]


def small_autoencoder(**options):
    return vl.Autoencoder(2, hidden=[8], epochs=3, **options)


def test_no_command_loads_faiss_beside_pytorch():
    np.save("rows.npy", ROWS)
    Path("labels.csv").write_text("item,label\n0,a\n1,b\n200,b\n400,c\n")
    code = """
import sys
from veclearn import cli, neighbours
for neighbours.EXACT_PAIRS in (1e9, 0):
    assert not cli.run("fit autoencoder rows.npy -o m --epochs 2 --dim 3".split())
    assert not cli.run("classify m rows.npy --labels labels.csv -o out.csv --overwrite".split())
    assert not cli.run("map m rows.npy -o out.html".split())
assert "torch" in sys.modules and "faiss" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def mapped_files_are_locked(monkeypatch):
    """As on Windows."""
    mappings, memmap, replace = [], np.memmap, os.replace

    def noting(path, *args):
        array = memmap(path, *args)
        if isinstance(path, str | Path):
            mappings.append((os.path.realpath(path), weakref.ref(array._mmap)))
        return array

    def refusing(draft, target):
        if any(path == str(target) and mapping() is not None for path, mapping in mappings):
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        replace(draft, target)

    monkeypatch.setattr(store, "np", SimpleNamespace(**vars(np) | {"memmap": noting}))
    monkeypatch.setattr(os, "replace", refusing)


@pytest.mark.parametrize(
    ("model", "data"),
    [(small_autoencoder(), ROWS), (vl.GloVe(8, epochs=4), samples.topic_texts(200)[0])],
    ids=["autoencoder", "glove"],
)
def test_a_resumed_fit_replaces_its_checkpoint(model, data, mapped_files_are_locked, monkeypatch):
    monkeypatch.setattr(run, "SECONDS_BETWEEN", -1)

    def stop(report):
        if report.stage == "training" and report.done > 0.4 * report.total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(data, checkpoint="state", progress=stop)
    before = Path("state").read_bytes()
    model.fit(data, checkpoint="state", resume=True)
    assert Path("state").read_bytes() != before


def test_saving_over_a_loaded_model(words, mapped_files_are_locked, monkeypatch):
    words.save("m")
    monkeypatch.setattr(store, "MAPS_FILES", False)
    loaded = vl.load("m")
    loaded.save("m")
    assert np.array_equal(loaded.vectors_.vectors, vl.load("m").vectors_.vectors)
    monkeypatch.setattr(store, "MAPS_FILES", True)  # as another program might
    loaded = vl.load("m")
    with pytest.raises(OutputError, match="open in a program"):
        words.save("m")


def test_drafts_are_made_in_an_ordinary_folder():
    """Windows gives a file the permissions of the folder that it was made in."""
    Path("ordinary").mkdir()
    wanted = Path("ordinary").stat().st_mode
    with atomic.replacing("file") as draft, atomic.replacing_files("folder") as drafts:
        assert draft.parent.stat().st_mode == drafts.stat().st_mode == wanted
    assert sorted(os.listdir()) == ["file", "ordinary"]
    Path("file").chmod(0o600)
    with atomic.replacing("file") as draft:
        assert draft.stat().st_mode == Path("file").stat().st_mode


def with_card(monkeypatch, error=None):
    """A CUDA card, on which computing raises `error`, and an Apple GPU."""
    probe = devices._probe

    def probing(name):
        if name == "cuda" and error:
            raise error
        return torch.device(name) if name in ("cuda", "mps") else probe(name)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.setattr(devices, "_probe", probing)


def test_auto_is_a_card_that_works_or_the_cpu(monkeypatch):
    with_card(monkeypatch)
    assert devices.pick_device("auto").type == "cuda"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert [devices.pick_device(name).type for name in ("auto", "mps")] == ["cpu", "mps"]
    with_card(monkeypatch, RuntimeError("CUDA error: no kernel image is available"))
    assert devices.pick_device("auto").type == "cpu"
    with pytest.raises(OptionError, match="no kernels"):
        devices.pick_device("cuda")
    with_card(monkeypatch, RuntimeError("CUDA error: out of memory"))
    with pytest.raises(VeclearnError, match="GPU is out of memory"):
        devices.pick_device("auto")


def test_a_device_that_allocates_but_cannot_compute_is_refused():
    with pytest.raises(OptionError, match="not available"):
        devices.pick_device("meta")


@pytest.mark.parametrize("name", ["cuda", "mps", "cpu"])
def test_only_copies_to_cuda_do_not_block(name, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "to", lambda self, device, non_blocking: non_blocking)
    network = SimpleNamespace(parameters=lambda: iter([SimpleNamespace(device=torch.device(name))]))
    assert devices.tensor(np.zeros(2), network) is (name == "cuda")


def test_a_full_gpu_is_one_line(cli, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB\nSee the docs")

    model = small_autoencoder().fit(ROWS)
    monkeypatch.setattr(autoencoder.AutoencoderNetwork, "encode", full)
    for work in (model.transform, small_autoencoder().fit):
        with pytest.raises(VeclearnError, match="GPU is out of memory"):
            work(ROWS)
    monkeypatch.setattr("veclearn.networks.denoiser.DenoiserNetwork.encode", full)
    monkeypatch.setattr("veclearn.models.denoiser.network._is_cpu", lambda _: False)
    np.save("images.npy", samples.scenes(2))
    denoiser = Path(__file__).parent / "fixtures/format-1/denoiser.safetensors"
    assert "--device" in cli.fails("denoise", denoiser, "images.npy", "-o", "out.npy")


@pytest.mark.parametrize("seed", [0, None])
def test_a_seed_makes_convolutions_deterministic_for_the_fit(seed, monkeypatch):
    cudnn, seen = torch.backends.cudnn, set()
    monkeypatch.setattr(cudnn, "benchmark", True)

    def look(report):
        if report.stage == "training":
            seen.add((cudnn.deterministic, cudnn.benchmark))

    small_autoencoder(random_state=seed).fit(ROWS, progress=look)
    assert seen == {(seed is not None, seed is None)}
    assert cudnn.benchmark and not cudnn.deterministic


@pytest.mark.parametrize(
    ("cards", "nccl", "wanted"),
    [(2, True, "cpu:gloo,cuda:nccl"), (1, True, "gloo"), (2, False, "gloo"), (0, True, "gloo")],
)
def test_two_processes_use_nccl_if_each_has_a_card(cards, nccl, wanted, monkeypatch):
    with_card(monkeypatch)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cards > 0)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(team.distributed, "is_nccl_available", lambda: nccl)
    monkeypatch.setattr(team.distributed, "init_process_group", sys.exit)
    with pytest.raises(SystemExit, match=f"^{wanted}$"):
        team.TorchTeam()


JOB = "slurm/uid_7/job_9"
CGROUPS = {
    "version 2": (
        f"0::/{JOB}/step_0",
        "30 1 0:2 / {} rw shared:4 - cgroup2 cgroup2 rw",
        {
            f"{JOB}/memory.max": "5000",
            f"{JOB}/cpu.max": "300000 100000",
            f"{JOB}/step_0/memory.max": "max",
            f"{JOB}/step_0/cpu.max": "max 100000",
            "slurm/uid_7/job_8/memory.max": "1",
        },
    ),
    "version 1": (
        f"5:pids:/other\n4:cpu,memory:/{JOB}\n0::/",
        "30 1 0:2 / {} rw - cgroup cgroup rw,cpu,memory",
        {
            "memory.limit_in_bytes": "9223372036854771712",
            "cpu.cfs_quota_us": "-1",
            "cpu.cfs_period_us": "100000",
            f"{JOB}/memory.limit_in_bytes": "5000",
            f"{JOB}/cpu.cfs_quota_us": "250000",
            f"{JOB}/cpu.cfs_period_us": "100000",
        },
    ),
    "container": (
        "0::/docker/abc",
        "30 1 0:2 /docker/abc {} rw - cgroup2 cgroup2 rw",
        {"memory.max": "5000", "cpu.max": "300000 100000"},
    ),
}


@pytest.mark.parametrize("name", CGROUPS)
def test_the_limits_are_those_of_this_process(name, monkeypatch, tmp_path):
    membership, mount, limits = CGROUPS[name]
    Path("cgroup").write_text(membership + "\n")
    Path("mountinfo").write_text("1 0 8:1 / / rw - ext4  rw\n" + mount.format("groups") + "\n")
    for file, text in limits.items():
        (path := Path("groups", file)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    monkeypatch.setattr(machine, "_PROCESS", tmp_path)
    monkeypatch.setattr(machine, "_usable_cores", lambda: 64)
    assert (machine.memory_limit(), machine.thread_count(None)) == (5000, 3)
    monkeypatch.setattr(machine, "_PROCESS", tmp_path / "not Linux")
    assert machine.memory_limit() > 10**8 and machine.thread_count(None) == 64


def test_onnx_takes_an_arrays_own_columns_after_scaling():
    rows = (ROWS * np.geomspace(0.1, 100, 12) + 50).astype(np.float32)
    rows[0, 3] = np.nan
    model = small_autoencoder(scale=True).fit(rows)
    vl.export_onnx(model, "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    (codes,) = session.run(None, {"features": rows})
    np.testing.assert_allclose(codes, model.transform(rows), atol=1e-3)
    assert json.loads(session.get_modelmeta().custom_metadata_map["veclearn"])["scales"] is None


def test_blas_gets_no_more_threads_than_there_are_cores(monkeypatch):
    monkeypatch.setattr(machine, "_usable_cores", lambda: 1)
    with machine.library_threads(16, "blas"):
        pools = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    assert {pool["num_threads"] for pool in pools} == {1}

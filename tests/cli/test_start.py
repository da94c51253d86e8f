"""What a command on a small input imports, which is most of its time."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import samples

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
HEAVY = {"joblib", "numba", "pandas", "PIL", "rich.console", "scipy", "sklearn", "torch"}
SCRIPT = """
import json, sys
from veclearn.cli import run
assert not any(run(command) for command in json.loads(sys.argv[1]))
print(json.dumps(list(sys.modules)))
"""


def imported_by(*commands):
    given = json.dumps([list(map(str, command)) for command in commands])
    done = subprocess.run([sys.executable, "-c", SCRIPT, given], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout.splitlines()[-1]))


def test_a_table_needs_no_heavy_library():
    table = samples.orchard()
    days = pl.Series("picked", np.arange(len(table)) % 300 + 19_000).cast(pl.Date)
    table.with_columns(days).write_csv("t.csv", separator=";", decimal_comma=True)
    imported = imported_by(
        ["fit", "pca", "t.csv", "-o", "m"],
        ["embed", "m", "t.csv", "-o", "codes.csv"],
        ["outliers", "m", "t.csv", "-o", "scores.csv"],
        ["info", "m"],
        ["info", FORMAT_1 / "pca.safetensors"],
    )
    assert imported & {*HEAVY, "polars"} == {"polars"}


def test_an_arrays_codes_need_no_polars_either():
    np.save("x.npy", samples.blobs()[0])
    imported = imported_by(
        ["fit", "pca", "x.npy", "-o", "m", "--scale"], ["embed", "m", "x.npy", "-o", "codes.npy"]
    )
    assert "numpy" in imported and not imported & {*HEAVY, "polars"}


def test_cleaning_on_a_cpu_needs_no_pytorch():
    np.save("x.npy", samples.with_noise(samples.scenes(1), 25))
    model = FORMAT_1 / "denoiser.safetensors"
    imported = imported_by(["denoise", model, "x.npy", "-o", "y.npy", "--device", "cpu"])
    assert "onnxruntime" in imported and not imported & {"torch", "scipy.fft", "scipy.ndimage"}

"""Batches that are drawn ahead, by threads or by processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from veclearn.errors import WorkerError
from veclearn.networks.prefetch import drawn_ahead

forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def draw(step):
    return {"step": np.full((2, 3), step, np.float32), "process": np.array([os.getpid()])}


def taken(batches, n, name):
    return [batch[name].flat[-1] for batch in islice(batches, n)]


@pytest.mark.parametrize(("is_slow", "processes"), [(False, 1), pytest.param(True, 3, marks=forks)])
def test_batches_come_in_order_and_leave_no_process(is_slow, processes):
    with drawn_ahead(draw, 5, 3, is_slow) as batches:
        assert taken(batches, 20, "step") == list(range(5, 25))
        drawers = set(taken(batches, 6, "process"))
    assert len(drawers) == processes
    assert drawers.isdisjoint(child.pid for child in multiprocessing.active_children())


@forks
def test_workers_outlast_ctrl_c_and_a_lost_one_is_reported():
    with drawn_ahead(draw, 0, 2, True) as batches:
        first, second = taken(batches, 2, "process")
        os.kill(first, signal.SIGINT)
        os.kill(second, signal.SIGTERM)
        assert taken(batches, 8, "step") == list(range(2, 10))
        os.kill(first, signal.SIGKILL)
        with pytest.raises(WorkerError, match="--resume"):
            taken(batches, 8, "step")


@forks
def test_workers_end_when_their_parent_is_killed():
    code = """
import os, signal, numpy as np
from veclearn.networks.prefetch import drawn_ahead
with drawn_ahead(lambda _: {"process": np.array([os.getpid()])}, 0, 3, True) as batches:
    print(len({next(batches)["process"][0] for _ in range(3)}), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""
    # The output ends only when every worker, which has it open too, has gone.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("3\n", "")

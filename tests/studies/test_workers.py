"""The same numbers on any workers, after an interruption, and after a worker is lost."""

import os
import signal
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest

import validity as v
from tests.support import QUESTION, rows
from validity.studies.simulation import replicates

DESIGN = {"scenarios": "twins", "methods": ["t", v.Bootstrap(39)], "n": 200, "replicates": 400}


@pytest.fixture(scope="module")
def alone():
    return v.simulate(**DESIGN).table


def same(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def wait_for_a_batch(folder):
    deadline = time.monotonic() + 120
    while not list(folder.glob("*.json")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_two_workers_give_the_same_numbers(alone):
    same(v.simulate(**DESIGN, n_jobs=2).table, alone)
    same(*(v.multiverse(rows(), **QUESTION, n_jobs=jobs).table for jobs in (1, 2)))


def test_resuming_runs_only_the_missing_batches(alone, tmp_path, monkeypatch):
    v.simulate(**DESIGN | {"replicates": 200}, resume=tmp_path)
    next(tmp_path.glob("*-50-100.json")).write_text('[{"passes": ')
    started, run_batch = [], replicates._run_batch
    monkeypatch.setattr(
        replicates, "_run_batch", lambda e, b: started.append(b[1]) or run_batch(e, b)
    )
    same(v.simulate(**DESIGN, resume=tmp_path).table, alone)
    assert started == [50, 200, 250, 300, 350]


def test_other_settings_never_reuse_a_batch(tmp_path):
    def scenario(slope):
        return v.Scenario("own", lambda n, rng: rows(n, good=slope), **QUESTION, truth={"loss": 0})

    changes = [{}, {"seed": 1}, {"alpha": 0.1}, {"n": 101}, {"methods": v.Bootstrap(39)}]
    for change in [*changes, {"scenarios": scenario(2)}, {}]:
        v.simulate(
            **{"scenarios": scenario(1), "n": 100, "replicates": 5} | change, resume=tmp_path
        )
    assert len(list(tmp_path.iterdir())) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_workers_and_keeps_the_batches(tmp_path):
    psutil = pytest.importorskip("psutil")
    command = "simulate --scenario twins --n 200 --replicates 100000 --n-jobs 2 --resume"
    with subprocess.Popen(
        [sys.executable, "-m", "validity", *command.split(), tmp_path],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            wait_for_a_batch(tmp_path)
            workers = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert b"Traceback" not in errors
    left = psutil.wait_procs(workers, timeout=20)[1]
    assert [worker for worker in left if worker.status() != "zombie"] == []
    design = {"n": 200, "replicates": 150}
    same(v.simulate("twins", **design, resume=tmp_path).table, v.simulate("twins", **design).table)


@pytest.mark.filterwarnings("ignore")
def test_dask_gives_the_same_numbers_even_if_a_worker_is_ended(alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    shape = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**shape, dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        address = cluster.scheduler_address
        same(v.simulate(**DESIGN, scheduler=address).table, alone)
        same(*(v.multiverse(rows(), **QUESTION, scheduler=s).table for s in (None, client)))
        victim, finished = next(iter(client.run(os.getpid).values())), []
        assert victim != os.getpid()

        def end_a_worker():
            wait_for_a_batch(tmp_path)
            os.kill(victim, signal.SIGKILL)
            finished.append(len(list(tmp_path.iterdir())))

        (ending := threading.Thread(target=end_a_worker)).start()
        same(v.simulate(**DESIGN, scheduler=address, resume=tmp_path).table, alone)
        ending.join()
        assert finished[0] < 8

"""Stages that share a process behave as commands of their own would."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.end_to_end.processes import running, wait_until
from volclass.core.fingerprint import PACKAGE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")

PROGRAM = """
import os, signal, subprocess, sys, time
from volclass.cli.worker import run_in_worker

def run(stage, *names):
    print(os.getpid(), os.environ.get("SETTING"), *names)
    print("said by", stage, file=sys.stderr)
    match stage:
        case "fail": sys.exit("Error: a bad row")
        case "die": os.kill(os.getpid(), signal.SIGKILL)
        case "grow": bytes(range(256)) * 4_000_000
        case "family": print(subprocess.Popen(["sleep", "60"]).pid, flush=True); time.sleep(60)
        case "tidy":
            try: print(flush=True); time.sleep(60)
            finally: time.sleep(0.5); open("tidied", "w")
        case "helper": subprocess.Popen(["cat"], stdin=-1, stdout=-1, stderr=-1)
        case "spawn": subprocess.Popen(["sleep", "0.3"])

# A shell starts a job in the background with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
run_in_worker(run, *sys.argv[1:])
"""
COMMAND = [sys.executable, "-c", PROGRAM]
BY_DVC = {"DVC_STAGE": "any"}


@pytest.fixture
def stage(tmp_path):
    (tmp_path / ".volclass/code").mkdir(parents=True)

    def run(*words, **variables):
        env = os.environ | {"DVC_STAGE": words[0]} | variables
        done = subprocess.run(
            [*COMMAND, *words], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        done.pid = int(done.stdout.split()[0]) if done.stdout else None
        return done

    yield run
    run("summary")


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_stages_share_a_process_until_the_summary_and_each_has_its_own_output(stage):
    first, second, last = stage("split", "volcán 2"), stage("helper"), stage("summary")
    assert first.stdout == f"{first.pid} None volcán 2\n" and first.stderr == "said by split\n"
    assert (second.pid, second.stderr, second.returncode) == (first.pid, "said by helper\n", 0)
    assert last.pid == first.pid
    wait_until(lambda: has_ended(first.pid), seconds=3)


def test_another_run_or_environment_has_another_worker_and_an_idle_one_leaves(stage, tmp_path):
    first, other = stage("split"), stage("split", SETTING="1")
    assert other.pid != first.pid and other.stdout.split()[1] == "1"
    assert stage("check").pid != first.pid
    os.utime(tmp_path / ".volclass/code", (1, 1))
    assert stage("split").pid != first.pid
    wait_until(lambda: has_ended(first.pid) and has_ended(other.pid), seconds=30)


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [("fail", 1, "a bad row"), ("die", 1, "was killed"), ("grow", 0, ""), ("spawn", 0, "")],
)
def test_no_stage_follows_one_that_failed_or_left_much_behind(stage, name, code, said):
    first, done = stage("split"), stage(name)
    assert done.returncode == code and said in done.stderr
    assert (after := stage("split")).pid != first.pid and after.returncode == 0


def test_no_stage_runs_in_a_worker_from_before_the_source_changed(stage, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "site/volclass")
    site = {"PYTHONPATH": str(tmp_path / "site")}
    first = stage("split", **site)
    assert stage("train", **site).pid == first.pid
    (tmp_path / "site/volclass/learn/metrics.py").write_text("")
    assert stage("summary", **site).pid != first.pid


def test_ctrl_c_reaches_a_stage_of_a_later_job_which_clears_up_before_its_command_ends(
    stage, tmp_path
):
    stage("split")
    with running(tmp_path, *COMMAND, "tidy", env=BY_DVC, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() and command.stdout.readline()
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait(20) != 0 and (tmp_path / "tidied").exists()


def test_a_busy_worker_holds_up_no_other_stage_and_ends_with_its_command(stage, tmp_path):
    options = {"cwd": tmp_path, "env": os.environ | BY_DVC, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "family"], **options) as command:
        worker, child = (int(command.stdout.readline().split()[0]) for _ in range(2))
        assert stage("summary").pid not in (worker, None) and worker != command.pid
        command.kill()
        wait_until(lambda: has_ended(worker) and has_ended(child), seconds=3)

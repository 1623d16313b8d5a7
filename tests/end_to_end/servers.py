"""A team's servers, each a real one on loopback."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from subprocess import run as run_quietly
from tempfile import TemporaryDirectory

import boto3
import pytest

from tests.end_to_end.processes import answers, free_port, running, wait_until


def program(name, *other_folders):
    search = os.pathsep.join([os.environ["PATH"], *map(str, other_folders)])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


@contextmanager
def postgres():
    """Its URL."""
    tools = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    # PostgreSQL refuses to run as root.
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        create = [tools / "initdb", "--username=volclass", "--auth=trust", "--no-sync", "."]
        run_quietly(create, cwd=folder, user=user, stdout=DEVNULL, check=True)
        start = [tools / "postgres", "-D", ".", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        ready = [
            tools / "pg_isready",
            "-q",
            "-U",
            "volclass",
            "-d",
            "postgres",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
        ]
        with running(folder, *start, user=user) as server:
            wait_until(lambda: run_quietly(ready).returncode == 0, server)
            yield f"postgresql+psycopg2://volclass@127.0.0.1:{port}/postgres"


@contextmanager
def s3(folder):
    """The variables that reach it. It has the bucket `team`."""
    url, secret = f"http://127.0.0.1:{free_port()}", "only-for-this-test"
    minio = program("minio", Path(sys.prefix, "servers/bin"))
    settings = {"MINIO_ROOT_USER": "test", "MINIO_ROOT_PASSWORD": secret, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [minio, "server", "--quiet", "--address", url.removeprefix("http://"), "objects"]
    with running(folder, *command, env=settings) as server:
        wait_until(lambda: answers(f"{url}/minio/health/cluster"), server)
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": secret}
        boto3.client("s3", "us-east-1", endpoint_url=url, **keys).create_bucket(Bucket="team")
        yield {key.upper(): value for key, value in keys.items()} | {
            "AWS_ENDPOINT_URL": url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@contextmanager
def mlflow_server(folder, database, s3_access):
    """Its URL."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    stores = ["--backend-store-uri", database, "--artifacts-destination", "s3://team/mlflow"]
    settings = s3_access | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = ["mlflow", "server", *stores, "--port", port, "--workers", 1]
    with running(folder, *command, env=settings, stdout=DEVNULL) as server:
        wait_until(lambda: answers(f"{url}/health"), server)
        yield url

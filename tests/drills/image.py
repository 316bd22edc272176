"""`make image-test`: builds the image, and runs the main job in containers set up as the chart's pods are."""

import json
import os
from importlib.metadata import version

import pytest

from tests.drills.building import PODMAN, build_image, podman
from tests.support.kubernetes.pods import do_the_main_job, installed
from tests.support.own_postgres import own_postgres

NAME = "localhost/cairn-test"
IMAGE = f"{NAME}:{version('cairn')}"
# Modest, because podman's defaults are above what some hosts allow.
LIMITS = ("--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096")
# On the host's network, because the services and PostgreSQL listen on its loopback.
RUN = (
    "run",
    "--rm",
    "--pull=never",
    "--network=host",
    "--read-only",
    "--read-only-tmpfs=false",
    "--cap-drop=all",
    *LIMITS,
)

LIST_PROGRAMS = """
import os
print(*(name for folder in ("/bin", "/sbin", "/usr/bin", "/usr/sbin") if os.path.isdir(folder) for name in os.listdir(folder)))
"""
LOAD_RULES = """
from pathlib import Path
from cairn_core.scanning import secret_scan
from kingfisher_sdk import Rules
print(Rules([Path(secret_scan.__file__).with_name("secret_rules.yml")], cache_dir="/opt/cairn/cache/secret-rules").cache_status)
"""


@pytest.fixture(scope="module", autouse=True)
def image():
    build_image(NAME)


def as_container(container, variables, mounts):
    options = [f"--env={name}={value}" for name, value in variables.items()]
    options += [f"--volume={folder}:{path}:{'rw' if path == '/tmp' else 'ro'}" for path, folder in mounts.items()]
    command = [*PODMAN, *RUN, "--security-opt=no-new-privileges", *options, container["image"], *container["args"]]
    return command, dict(os.environ)


def test_it_holds_no_program_but_python_and_is_not_root():
    (details,) = json.loads(podman("image", "inspect", IMAGE))
    print(f"\n{IMAGE} takes {details['Size'] / 1e6:.0f} MB.")
    assert details["Config"]["User"] == "65532:65532"
    assert details["Labels"]["org.opencontainers.image.version"] == version("cairn")
    assert podman(*RUN, IMAGE, "--version").strip() == version("cairn")
    programs = podman(*RUN, "--entrypoint=python3", IMAGE, "-c", LIST_PROGRAMS).split()
    assert {name.partition(".")[0] for name in programs} == {"python3"}


def test_no_pod_has_to_compile_the_secret_rules():
    assert podman(*RUN, "--entrypoint=python3", IMAGE, "-c", LOAD_RULES).strip() == "loaded"


async def test_the_main_job_passes_in_it_with_nothing_downloaded(tmp_path):
    with own_postgres() as postgres:
        postgres.create()
        async with installed(tmp_path, postgres, as_container, image={"repository": NAME}) as (pods, cairn):
            await do_the_main_job(pods, cairn)
            developer = await (await cairn.org("acme")).token("dev")
            await cairn.reranker_loaded(developer, "PostgreSQL")
            refusal = await developer.refusal("memory_create", body=f"Sign in with {developer.token}")
            assert refusal["error"] == "secret_detected"

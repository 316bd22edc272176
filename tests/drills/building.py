"""Builds the image with podman."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.drills.debian import debian_root
from tests.support.kubernetes.chart import ROOT

PODMAN = ("podman", "--runtime", "runc")
_BASE = "localhost/cairn-test-base"
_AUTHORITIES = Path("usr/local/share/ca-certificates")


def podman(*arguments):
    return subprocess.run([*PODMAN, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def _local_base():
    if not podman("images", "--quiet", _BASE):
        root = debian_root()
        # On a network with an authority of its own, the build must trust what this machine trusts.
        shutil.copytree("/" / _AUTHORITIES, root / _AUTHORITIES, dirs_exist_ok=True)
        subprocess.run(["chroot", root, "update-ca-certificates"], check=True)
        with subprocess.Popen(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE) as tar:
            subprocess.run([*PODMAN, "import", "-", _BASE], stdin=tar.stdout, check=True)
    return _BASE


def build_image(name, tree=ROOT):
    """Through `make image`, as an operator does. Returns its name and tag. CAIRN_TEST_BASE names another base."""
    if not (shutil.which("podman") and shutil.which("runc")):
        pytest.fail("needs the system packages podman, buildah and runc")
    base = os.environ.get("CAIRN_TEST_BASE") or _local_base()
    hub = [name for name in os.environ if name == "HF_ENDPOINT" or name.startswith("HF_HUB_")]
    arguments = " ".join(["--network=host", *(f"--build-arg={name}" for name in (f"BASE={base}", *hub))])
    command = ["make", "image", f"ENGINE={' '.join(PODMAN)}", f"IMAGE={name}", f"ARGS={arguments}"]
    subprocess.run(command, cwd=tree, check=True)
    return f"{name}:{tomllib.loads((tree / 'pyproject.toml').read_text())['project']['version']}"

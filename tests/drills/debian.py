"""A Debian 13 root made by debootstrap: a base image that needs no registry, and a recent pgBackRest."""

import os
import shutil
import subprocess

import pytest

from cairn_server.local.programs import postgres_programs


def debian_root():
    root = postgres_programs().parents[1] / "debian-13"  # where PostgreSQL's user can reach it
    complete = root.with_name("debian-13.complete")
    if not complete.exists():
        if os.geteuid() != 0 or not shutil.which("debootstrap"):
            pytest.fail("needs root, and the system package debootstrap")
        # debootstrap goes on from what an interrupted run left.
        command = ["debootstrap", "--variant=minbase", "--include=ca-certificates,pgbackrest", "trixie", root]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        complete.touch()
    return root

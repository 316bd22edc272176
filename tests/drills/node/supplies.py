"""Builds and fetches all that the node needs, since it has no network."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from cairn_server.local.programs import postgres_programs
from tests.drills.building import build_image, podman
from tests.support.programs import program
from tools.releases import COMMITS, released

IMAGE, PAUSE = "localhost/cairn-test", "localhost/cairn-test-pause:1"
RELEASED_IMAGE = f"{IMAGE}-released"
ARCHIVES = Path("/var/cache/cairn/cluster-images")


def _build_pause():
    """The process that holds a pod's namespaces."""
    with tempfile.NamedTemporaryFile() as file:
        with tarfile.open(file.name, "w", dereference=True) as tar:
            tar.add(shutil.which("catatonit"), "pause")
        podman("import", "--quiet", '--change=ENTRYPOINT ["/pause", "-P"]', file.name, PAUSE)


def main():
    postgres_programs()
    for name in ("etcd", "kubelet", "kubectl", "helm", "coredns"):
        program(name)
    _build_pause()
    images = [PAUSE, build_image(IMAGE), build_image(RELEASED_IMAGE, released(max(COMMITS)).folder)]
    shutil.rmtree(ARCHIVES, ignore_errors=True)
    ARCHIVES.mkdir(parents=True)
    for index, image in enumerate(images):
        podman("save", "--quiet", "--output", ARCHIVES / f"{index}.tar", image)


if __name__ == "__main__":
    main()

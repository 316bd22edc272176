"""Builds and fetches all that the nodes need, since they have no network. What has not changed is kept."""

import hashlib
import json
import shutil
import tarfile
import tempfile
import tomllib
from importlib.metadata import version
from pathlib import Path

from cairn_server.local.programs import postgres_programs
from tests.drills.building import build_image, podman
from tests.drills.release import IMAGE, RELEASED_IMAGE
from tests.support.kubernetes.chart import ROOT
from tests.support.programs import program
from tools.broker import tansu_program
from tools.releases import COMMITS, released

PAUSE = f"{IMAGE}-pause:1"
CACHE = Path("/var/cache/cairn/cluster")
ARCHIVES = CACHE / "archives"
# With pyproject.toml, these decide the image's libraries, models and compiled secret rules.
_SLOW_INPUTS = (
    "Containerfile",
    "constraints.txt",
    "deploy/distroless.sh",
    "deploy/fill_caches.py",
    "libs/core/cairn_core/scanning/secret_rules.yml",
    "services/embedder/cairn_embedder/models/*.py",
)
_REPLACE_CODE = """
import compileall, shutil, sys, sysconfig
for package in sys.argv[1:]:
    shutil.rmtree(installed := sysconfig.get_path("purelib") + "/" + package.split("/")[-1])
    shutil.copytree("/src/" + package, installed)
    compileall.compile_dir(installed, quiet=1, force=True)
"""


def _built(name):
    """Its name and tag, or None."""
    images = podman("images", "--format={{.Repository}}:{{.Tag}}").split()
    return next((image for image in images if name in (image, image.partition(":")[0])), None)


def _pause():
    """The process that holds a pod's namespaces."""
    if not _built(PAUSE):
        with tempfile.NamedTemporaryFile() as file:
            with tarfile.open(file.name, "w", dereference=True) as tar:
                tar.add(shutil.which("catatonit"), "pause")
            podman("import", "--quiet", '--change=ENTRYPOINT ["/pause", "-P"]', file.name, PAUSE)
    return PAUSE


def _released():
    return _built(RELEASED_IMAGE) or build_image(RELEASED_IMAGE, released(max(COMMITS)).folder)


def _name_for(patterns, salt):
    digest = hashlib.sha256(salt.encode())
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern)):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(bytes(path.relative_to(ROOT)) + path.read_bytes())
    return f"{IMAGE}-{digest.hexdigest()[:12]}"


def _current():
    """`make image` runs only when a slow input has changed. The working tree's code is then laid over its image."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    base = _name_for(_SLOW_INPUTS, json.dumps([project["project"], packages]))
    name = _name_for([f"{package}/**/*" for package in packages], base)
    if not _built(name):
        replace = json.dumps(["python3", "-B", "-c", _REPLACE_CODE, *packages])
        steps = [f"FROM {_built(base) or build_image(base)}", "USER 0", f"RUN --mount=type=bind,target=/src {replace}"]
        with tempfile.NamedTemporaryFile("w") as file:
            print(*steps, "USER 65532:65532", sep="\n", file=file, flush=True)
            options = ("--network=host", "--layers=false", "--ignorefile", ROOT / ".dockerignore")
            podman("build", *options, "--tag", name, "--file", file.name, ROOT)
    podman("tag", name, image := f"{IMAGE}:{version('cairn')}")
    return image


def main():
    postgres_programs()
    tansu_program()
    for name in ("etcd", "kubelet", "kubectl", "helm", "coredns"):
        program(name)
    ARCHIVES.mkdir(parents=True, exist_ok=True)
    wanted = {
        ARCHIVES / podman("image", "inspect", "--format={{.Id}}", image).strip(): image
        for image in (_pause(), _released(), _current())
    }
    for archive in {*ARCHIVES.iterdir()} - {*wanted}:
        archive.unlink()
    for archive, image in wanted.items():
        if not archive.exists():
            podman("save", "--quiet", "--output", unfinished := archive.with_suffix(".part"), image)
            unfinished.rename(archive)


if __name__ == "__main__":
    main()

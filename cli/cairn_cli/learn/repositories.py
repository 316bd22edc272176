"""Where a repository is hosted, and which token was set for that host."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from cairn_cli import git
from cairn_client.files import repository_of
from cairn_client.protocol import is_loopback
from cairn_core.errors import InvalidArgument

_GITHUB, _GITLAB = "https://github.com", "https://gitlab.com"
_GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_PATH = re.compile(r"\w[\w.-]*(?:/(?!\.+(?:/|$))[\w.-]+)*", re.ASCII)
_REMOTE = re.compile(r"(?:(\w+)://)?(?:[^@/]*@)?([\w.-]+)(:\d+(?=/))?[:/](.+)", re.ASCII)


@dataclass(frozen=True)
class Repository:
    kind: str  # GitHub or GitLab
    url: str  # of its pages
    api_url: str
    token: str
    token_advice: str


def _set(*names: str) -> str:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), "")


def _site(host: str) -> str:
    """Turns a host, with or without a scheme, into a normalized URL."""
    url = host.rstrip("/") if "://" in host else f"https://{host.rstrip('/')}"
    if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w./-]*)?", url, re.ASCII | re.I):
        raise InvalidArgument("A host must be a name or an https:// address, with no user, password or query.")
    parts = urlsplit(url)
    netloc = parts.netloc.lower()
    return parts._replace(netloc=netloc.removesuffix(":443") if parts.scheme == "https" else netloc).geturl()


def _github_site() -> str:
    return _site(_set("GH_HOST", "GITHUB_SERVER_URL") or _GITHUB)


def _gitlab_site() -> str:
    return _site(_set("GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL") or _GITLAB)


def _split(given: str, usual_site: str) -> tuple[str, str]:
    """Splits a repository's path or whole address into the site and the path."""
    site, path = usual_site, given.strip().strip("/").removesuffix(".git")
    if path.startswith(f"{usual_site}/"):
        return site, path.removeprefix(f"{usual_site}/")
    if address := re.fullmatch(r"(\w+://[^/]*)/?(.*)", path):
        return _site(address[1]), address[2]
    return site, path


def _signed_in_token(site: str) -> str:
    """Asks `gh` for this host's token.

    The token variables are hidden from it, since it would return those for any host.
    """
    if not site.startswith("https://") and not is_loopback(site):
        return ""
    environment = {name: value for name, value in os.environ.items() if name not in _GITHUB_TOKENS + _ENTERPRISE_TOKENS}
    command = ["gh", "auth", "token", "--hostname", urlsplit(site).netloc]
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def on_github(given: str) -> Repository:
    """Picks the API and the token as `gh` does.

    GH_TOKEN is for GitHub's own hosts, or for the host that runs the workflow.
    """
    site, path = _split(given, _github_site())
    if path.count("/") == 2 and "://" not in given and re.match(r"[^/]*[.:]", path):
        host, _, path = path.partition("/")
        site = _site(host)
    if path.count("/") != 1 or not _PATH.fullmatch(path):
        raise InvalidArgument("--github takes OWNER/REPO, or the repository's address.")
    host, is_named = urlsplit(site).netloc, site == _github_site()
    is_githubs = site == _GITHUB or (site.startswith("https://") and host.endswith(".ghe.com"))
    own_site = _site(_set("GITHUB_SERVER_URL") or (_github_site() if _github_site().endswith(".ghe.com") else _GITHUB))
    token = _set(*_ENTERPRISE_TOKENS) if is_named and not is_githubs else ""
    token = token or (_set(*_GITHUB_TOKENS) if site == own_site else "") or _signed_in_token(site)
    variables = (
        "GH_TOKEN" if site == own_site else f"GH_HOST={site} and {'GH_TOKEN' if is_githubs else 'GH_ENTERPRISE_TOKEN'}"
    )
    advice = f"Set {variables} to a token that reads pull requests, or run `gh auth login --hostname {host}`."
    api = f"https://api.{host}" if is_githubs else f"{site}/api/v3"
    return Repository("GitHub", f"{site}/{path}", f"{api}/repos/{path}", token, advice)


def on_gitlab(given: str) -> Repository:
    site, path = _split(given, _gitlab_site())
    if not _PATH.fullmatch(path) or not ("/" in path or path.isdecimal()) or "/-/" in path:
        raise InvalidArgument("--gitlab takes GROUP/PROJECT, the project's number, or its address.")
    is_named = site == _gitlab_site()
    advice = f"Set {'' if is_named else f'GITLAB_HOST={site}, and '}GITLAB_TOKEN to a token with the scope read_api."
    token = _set("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN") if is_named else ""
    return Repository("GitLab", f"{site}/{path}", f"{site}/api/v4/projects/{quote(path, safe='')}", token, advice)


def remote_url(root: Path) -> str:
    """The web address of `upstream`, where a fork's reviews are, or else of `origin`. Empty if there is neither."""
    remotes = git.ask(root, "remote").split() if repository_of(root) else []
    name = next((name for name in ("upstream", "origin") if name in remotes), "")
    remote = name and git.ask(root, "remote", "get-url", name)
    if not (found := _REMOTE.fullmatch(remote.strip())):
        return ""
    scheme, host, port, path = found.groups("")
    site = f"{scheme}://{host}{port}" if scheme in ("http", "https") else f"https://{host}"
    return f"{site.lower()}/{path.strip('/').removesuffix('.git')}"


def of_remote(url: str) -> Repository:
    """Works only if the remote's host is known to be GitHub or GitLab."""
    if url.startswith((f"{_GITHUB}/", f"{_github_site()}/")):
        return on_github(url)
    if url.startswith((f"{_GITLAB}/", f"{_gitlab_site()}/")):
        return on_gitlab(url)
    raise InvalidArgument(
        "No remote here is on GitHub or GitLab. Give --github OWNER/REPO, --gitlab PROJECT or saved files. "
        "For a host of your own, set GH_HOST or GITLAB_HOST."
    )

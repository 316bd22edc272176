"""One PostgreSQL and one `cairn up` serve the whole run. Each test gets an organization of its own."""

import os
import secrets
import shutil
from contextlib import nullcontext
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from cairn_core.data_folder import DataFolder
from cairn_db.database import open_database
from cairn_runtime.settings import DatabaseSettings
from cairn_server.local.postgres import owned_postgres
from tests.support.instance import mesh_instance, new_team, running_instance


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """CAIRN_TEST_DATABASE names a superuser's URL to use in place of the embedded server."""
    given = os.environ.get("CAIRN_TEST_DATABASE")
    with nullcontext(given) if given else owned_postgres(DataFolder(tmp_path_factory.mktemp("postgres"))) as url:
        yield url


@pytest.fixture(scope="session")
def new_database(server_url):
    """Makes an empty database, and returns its URL."""
    names = []

    def create():
        names.append(f"cairn_test_{secrets.token_hex(4)}")
        server.execute(f"CREATE DATABASE {names[-1]}")
        return make_conninfo(server_url, dbname=names[-1])

    with psycopg.connect(server_url, autocommit=True) as server:
        yield create
        for name in names:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
async def cairn(tmp_path_factory, new_database):
    """With CAIRN_TEST_MESH set, it is separate services and a broker."""
    folder = tmp_path_factory.mktemp("cairn")
    running = mesh_instance if os.environ.get("CAIRN_TEST_MESH") else running_instance
    async with running(folder / "data", new_database()) as instance:
        yield instance
    assert "Traceback" not in (log := instance.log()), log


@pytest.fixture(scope="session")
async def memory_db(cairn):
    """The database as the memory service has it, for calling an action under someone's proof."""
    async with open_database(DatabaseSettings(database_url=(await cairn.logins())["memory"]), "memory") as db:
        yield db


@pytest.fixture
async def org(cairn):
    org = await cairn.org()
    yield org
    await cairn.skip_backlog(org)


@pytest.fixture
async def team(org):
    return await new_team(org)


def missing(reason):
    """In CI everything is installed, so a missing program is a fault there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
async def chromium():
    from playwright.async_api import async_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("needs the system package chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        yield browser
        await browser.close()


@pytest.fixture(scope="session")
def outside_data():
    """Public data sets and sample files, which are no part of this project."""
    folder = Path(os.environ.get("CAIRN_TEST_DATA") or Path(__file__).parents[2] / "shared")
    if not (folder / "evals").is_dir():
        pytest.skip("needs CAIRN_TEST_DATA, a folder that holds evals/ and samples/")
    return folder

"""One PostgreSQL and one `cairn up` serve the whole run. Each test gets an organization of its own."""

import gc
import os
import secrets
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_core.data_folder import DataFolder
from cairn_db.database import open_database
from cairn_db.upgrade.migrate import migrate
from cairn_runtime.settings import DatabaseSettings
from cairn_server.local.postgres import owned_postgres
from tests.support.instance import mesh_instance, new_team, running_instance
from tests.support.shared_instance import SharedInstance

settings.register_profile(
    "steady",
    derandomize=not os.environ.get("CAIRN_TEST_SOAK"),
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("steady")

_shared = []  # the shared instance, once a test has asked for it


def pytest_collection_finish():
    gc.freeze()  # so that no full collection walks all that the tests import


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """CAIRN_TEST_DATABASE names a superuser's URL to use in place of the embedded server."""
    given = os.environ.get("CAIRN_TEST_DATABASE")
    with nullcontext(given) if given else owned_postgres(DataFolder(tmp_path_factory.mktemp("postgres"))) as url:
        if not given:  # no test cuts the power
            with psycopg.connect(url, autocommit=True) as server:
                server.execute("ALTER SYSTEM SET fsync = off")
                server.execute("SELECT pg_reload_conf()")
        yield url


@contextmanager
def _databases(server_url):
    names = []

    def create(template="template1"):
        names.append(f"cairn_test_{secrets.token_hex(4)}")
        server.execute(f"CREATE DATABASE {names[-1]} TEMPLATE {template}")
        if template != "template1":  # a copy takes no privileges along
            server.execute(f"REVOKE TEMP ON DATABASE {names[-1]} FROM PUBLIC")
        return make_conninfo(server_url, dbname=names[-1])

    with psycopg.connect(server_url, autocommit=True) as server:
        yield create
        for name in names:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
async def migrated_template(server_url):
    """The name of a database that was migrated once."""
    with _databases(server_url) as create:
        await migrate(url := create())
        yield conninfo_to_dict(url)["dbname"]


@pytest.fixture(scope="module")
def new_database(server_url):
    """Makes an empty database, and returns its URL. It goes with the module, or autovacuum would keep visiting it."""
    with _databases(server_url) as create:
        yield create


@pytest.fixture(scope="module")
def migrated_database(new_database, migrated_template):
    return lambda: new_database(migrated_template)


@pytest.fixture(scope="session")
async def cairn(tmp_path_factory, server_url, migrated_template):
    """With CAIRN_TEST_MESH set, it is separate services and a broker."""
    folder = tmp_path_factory.mktemp("cairn")
    running = mesh_instance if os.environ.get("CAIRN_TEST_MESH") else running_instance
    with _databases(server_url) as create:
        async with running(folder / "data", create(migrated_template), kind=SharedInstance) as instance:
            _shared.append(instance)
            yield instance
    assert "Traceback" not in (log := instance.log()), log


@pytest.fixture(scope="module", autouse=True)
async def _no_backlog_for_the_next_module():
    yield
    for instance in _shared:
        await instance.skip_all_backlog()


@pytest.fixture
async def scrubbing_runs(cairn):
    """For a test that scrubs, or waits until Cairn has."""
    async with cairn.scrubbing():
        yield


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

    names = ("chromium-headless-shell", "chromium", "chromium-browser")  # the first draws no window for each page
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        missing("needs the system package chromium-headless-shell, or chromium")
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

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from cairn_db.upgrade.migrate import migrate


@pytest.fixture(scope="session")
async def migrated_database(server_url, new_database):
    """Makes a copy of a database that was migrated once, and returns its URL."""
    await migrate(template_url := new_database())

    def copy():
        name = conninfo_to_dict(url := new_database())["dbname"]
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {name}")
            server.execute(f"CREATE DATABASE {name} TEMPLATE {conninfo_to_dict(template_url)['dbname']}")
            server.execute(f"REVOKE TEMP ON DATABASE {name} FROM PUBLIC")  # a copy takes no privileges along
        return url

    return copy

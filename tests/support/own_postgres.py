"""A PostgreSQL as an operator runs one: on TCP, with TLS and passwords, and set up by the files in deploy/."""

import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import make_conninfo

from cairn_server.local.programs import postgres_programs
from tests.support.certificates import Authority
from tests.support.kubernetes.chart import ROOT
from tools.processes import free_port

LOGINS = ("migration", "identity", "memory", "search", "embedder", "mirror", "comparer", "notifier")


class OwnPostgres:
    """Its certificate names cairn-db-rw."""

    def __init__(self, folder):
        self.folder, self.data, self.port = folder, folder / "data", free_port()
        self.authority = Authority()
        self.passwords = {login: f"{secrets.token_hex(8)} '@/:" for login in LOGINS}
        self.environment = {"PATH": f"{postgres_programs()}:{os.defpath}", "LC_ALL": "C", "TZ": "UTC"}
        self.superuser_url = make_conninfo(host=str(folder), port=self.port, user="postgres", dbname="cairn")

    def run(self, *command, stdin=None, check=True, **variables):
        """As the server's user, who cannot be root."""
        user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, *self.folder.glob("*"), *self.folder.glob("tls/*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
        environment = self.environment | variables
        ran = subprocess.run(
            command, input=stdin, cwd=self.folder, env=environment, capture_output=True, text=True, **user
        )
        log = self.folder / "postgres.log"
        assert not (check and ran.returncode), (ran.stdout, ran.stderr, log.exists() and log.read_text()[-3000:])
        return ran.stdout

    def create(self, more_settings="", tree=ROOT):
        tls = self.authority.issue(self.folder / "tls", "db-rw")
        (tls / "tls.key").chmod(0o600)
        options = "-U postgres --auth-local=trust --auth-host=scram-sha-256 -E UTF8 --no-sync"
        self.run("initdb", "-D", self.data, *options.split())
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": self.folder,
            "ssl": "on",
            "ssl_cert_file": tls / "tls.crt",
            "ssl_key_file": tls / "tls.key",
        }
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines([*(f"{name} = '{value}'\n" for name, value in settings.items()), more_settings])
        self.start()
        self.run("createdb", "-h", self.folder, "-p", str(self.port), "-U", "postgres", "cairn")
        script = "".join((tree / name).read_text() for name in ("db/cairn_db/bootstrap.sql", "deploy/logins.sql"))
        passwords = {f"{login.upper()}_PASSWORD": password for login, password in self.passwords.items()}
        self.run("psql", "-v", "ON_ERROR_STOP=1", self.superuser_url, stdin=script, **passwords)

    def start(self):
        self.run("pg_ctl", "start", "-D", self.data, "--timeout=600", "--log", self.folder / "postgres.log")

    def crash(self):
        self.run("pg_ctl", "stop", "-D", self.data, "--mode=immediate", check=False)

    def url(self, login):
        user, password = f"cairn_{login}_login", self.passwords[login]
        return make_conninfo(host="127.0.0.1", port=self.port, dbname="cairn", user=user, password=password)


@contextmanager
def own_postgres():
    """Not yet created. It lives under /tmp, since pytest's folders are closed to other users."""
    server = OwnPostgres(Path(tempfile.mkdtemp(prefix="cairn-", dir="/tmp")))
    try:
        yield server
    finally:
        server.crash()
        shutil.rmtree(server.folder)

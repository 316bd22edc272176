"""Bare repositories, read with the git program, and HTTPS and SSH servers for them on loopback."""

import base64
import ipaddress
import shlex
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import paramiko
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_GIT = ("git", "-c", "user.name=Someone", "-c", "user.email=someone@example.com", "-c", "core.quotePath=off")


class Repository:
    def __init__(self, path):
        self.path = path

    def create(self):
        subprocess.run([*_GIT, "init", "-q", "--bare", "-b", "master", self.path], check=True)
        return self

    def git(self, *arguments, text=None):
        command = [*_GIT, "--git-dir", self.path, *arguments]
        return subprocess.run(command, input=text and text.encode(), capture_output=True, check=True).stdout.decode()

    @property
    def head(self):
        return self.git("for-each-ref", "--format=%(objectname)", "refs/heads/main").strip()

    def events(self):
        """(scope, seq, type) of each of Cairn's commits, oldest first."""
        if not self.head:
            return []
        lines = self.git("log", "--reverse", "--format=%(trailers:key=Cairn-Event,valueonly)", "main").splitlines()
        return [(scope, int(seq), kind) for scope, seq, kind in map(str.split, filter(None, lines))]

    def files(self, commit="main"):
        return self.git("ls-tree", "-r", "--name-only", commit).splitlines()

    def document(self, memory, commit="main"):
        (name,) = [name for name in self.files(commit) if memory["id"] in name]
        _, front_matter, body = self.git("show", f"{commit}:{name}").split("---\n", 2)
        return yaml.safe_load(front_matter) | {"body": body.strip(), "file": name}

    def commit_by_hand(self, name):
        blob = self.git("hash-object", "-w", "--stdin", text="By hand.\n").strip()
        listing = self.git("ls-tree", "main") if self.head else ""
        tree = self.git("mktree", text=f"{listing}100644 blob {blob}\t{name}\n").strip()
        commit = self.git("commit-tree", tree, "-m", "By hand", *(["-p", self.head] if self.head else [])).strip()
        self.git("update-ref", "refs/heads/main", commit)
        return commit


def loopback_certificate(folder):
    """Writes a self-signed certificate for 127.0.0.1, and returns its file and its key's."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "server.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "server.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "server.crt", folder / "server.key"


@contextmanager
def https_server(repository, certificate, key, login):
    """Git's smart HTTP, answered by the git program. Yields the repository's URL."""

    class Handler(BaseHTTPRequestHandler):
        def body(self):
            if length := self.headers["Content-Length"]:
                return self.rfile.read(int(length))
            chunks = []
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                chunks.append(chunk)
            return b"".join(chunks)

        def answer(self):
            body = self.body() if self.command == "POST" else b""
            if self.headers["Authorization"] == f"Basic {base64.b64encode(b'reader:any').decode()}":
                self.error_content_type = "text/plain"
                self.error_message_format = "Write access to repository not granted.\n"
                return self.send_error(403)
            if self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                return self.send_error(401)
            service = "receive-pack" if self.path.endswith("receive-pack") else "upload-pack"
            command, kind, opening = [*_GIT, service, "--stateless-rpc", repository.path], "result", b""
            if self.command == "GET":
                line = f"# service=git-{service}\n"
                command, kind = [*command, "--advertise-refs"], "advertisement"
                opening = f"{len(line) + 4:04x}{line}0000".encode()
            output = opening + subprocess.run(command, input=body, capture_output=True).stdout
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-{service}-{kind}")
            self.send_header("Content-Length", str(len(output)))
            self.end_headers()
            return self.wfile.write(output)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}/team/memory.git"
        finally:
            server.shutdown()


@contextmanager
def ssh_server(host_key, user_key):
    """Runs git's two pack programs for the holder of one key. Yields its port."""

    def run(channel, service, path):
        pipe = subprocess.PIPE
        with subprocess.Popen([*_GIT, service, path], stdin=pipe, stdout=pipe, bufsize=0) as git:

            def feed():
                with suppress(OSError, ValueError), git.stdin:
                    while data := channel.recv(65536):
                        git.stdin.write(data)

            threading.Thread(target=feed, daemon=True).start()
            with suppress(OSError, EOFError), channel:
                while data := git.stdout.read(65536):
                    channel.sendall(data)

    class Server(paramiko.ServerInterface):
        def get_allowed_auths(self, username):
            return "publickey"

        def check_auth_publickey(self, username, key):
            return paramiko.AUTH_SUCCESSFUL if (username, key) == ("git", user_key) else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, chanid):
            return paramiko.OPEN_SUCCEEDED

        def check_channel_exec_request(self, channel, command):
            program, path = shlex.split(command.decode())
            service = {"git-upload-pack": "upload-pack", "git-receive-pack": "receive-pack"}[program]
            threading.Thread(target=run, args=(channel, service, path), daemon=True).start()
            return True

    def accept():
        with suppress(OSError):
            while True:
                transport = paramiko.Transport(listener.accept()[0])
                transport.add_server_key(host_key)
                transport.start_server(threading.Event(), Server())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)

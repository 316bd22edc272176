"""Runs the chart's pods without a cluster, from the arguments, environment and files that it renders.

This plays the kubelet and the cluster's DNS. Each pod gets a loopback address of its own, so the ports are
the chart's; a Service's name becomes the address of the pod that it selects.
"""

import asyncio
import base64
import os
import re
import secrets
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import httpx2

from cairn_server import certificates
from tests.support.clients import eventually
from tests.support.instance import CAIRN, environment, reaching, stop
from tests.support.kubernetes.chart import SERVICES, Release, selects


def as_process(container, variables, mounts):
    """The command and its environment. With no mount namespace, a mount's path becomes its folder's."""
    pattern = re.compile(f"^({'|'.join(mounts)})(?=/|$)")
    moved = {name: pattern.sub(lambda found: str(mounts[found[1]]), value) for name, value in variables.items()}
    return [*CAIRN, *container["args"]], environment() | moved


class Pods:
    def __init__(self, folder, postgres, launch, **values):
        self._folder, self._launch = folder, launch
        network = f"127.{1 + secrets.randbelow(250)}.{secrets.randbelow(250)}"
        self.addresses = {name: f"{network}.{number}" for number, name in enumerate(("migration", *SERVICES), 1)}
        self.urls = {
            "mcp_url": f"http://{self.addresses['gateway']}:7700/mcp",
            "portal_url": f"http://{self.addresses['portal']}:7701",
        }
        self.release = Release(
            "minimal",
            listenHost="$(POD_IP)",
            publicUrl=self.urls["mcp_url"].removesuffix("/mcp"),
            portalUrl=self.urls["portal_url"],
            database={"port": postgres.port},
            **values,
        )
        secret_names = dict(
            each.split("=") for each in self.release.certificates_pod["spec"]["containers"][0]["args"][4:]
        )
        self.secrets = {
            secret_names[service]: {key: base64.b64decode(value).decode() for key, value in files.items()}
            for service, files in certificates.issue(secret_names).items()
        }
        self.secrets["cairn-db-ca"] = {"ca.crt": postgres.authority.pem.decode()}
        for login, password in postgres.passwords.items():
            self.secrets[f"cairn-login-{login}"] = {"username": f"cairn_{login}_login", "password": password}

    def _address_of_service(self, name):
        selector = self.release.all("Service")[name]["spec"]["selector"]
        (pod,) = (component for component, pod in self.release.pods.items() if selects(selector, pod))
        return self.addresses[pod]

    def _variables(self, name, container):
        variables = {"PGHOSTADDR": "127.0.0.1"}  # where the database's name leads
        for entry in container["env"]:
            match entry:
                case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                    value = self.addresses[name]
                case {"valueFrom": {"secretKeyRef": source}}:
                    value = self.secrets[source["name"]][source["key"]]
                case _:
                    value = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], entry["value"])
                    value = re.sub(r"([\w-]+)\.cairn\.svc", lambda found: self._address_of_service(found[1]), value)
            variables[entry["name"]] = value
        return variables

    def _mounts(self, name, spec):
        for volume in spec["volumes"]:
            (folder := self._folder / name / volume["name"]).mkdir(parents=True, exist_ok=True)
            if source := volume.get("secret"):
                data = self.secrets[source["secretName"]]
                for item in source.get("items") or [{"key": key, "path": key} for key in data]:
                    (folder / item["path"]).write_text(data[item["key"]])
                    if os.geteuid() == 0:
                        os.chown(folder / item["path"], 0, spec["securityContext"]["fsGroup"])
                        (folder / item["path"]).chmod(source["defaultMode"])
            else:
                folder.chmod(0o777)
        return {each["mountPath"]: self._folder / name / each["name"] for each in spec["containers"][0]["volumeMounts"]}

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    async def start(self, name, spec, **streams):
        (container,) = spec["containers"]
        command, variables = self._launch(container, self._variables(name, container), self._mounts(name, spec))
        with (self._folder / f"{name}.log").open("ab") as log:
            return await asyncio.create_subprocess_exec(
                *command, env=variables, **{"stdout": log, **streams}, stderr=log
            )

    async def _finish(self, spec):
        process = await self.start("migration", spec, stdout=asyncio.subprocess.PIPE)
        try:
            output, _ = await asyncio.wait_for(process.communicate(), 300)
        finally:
            await stop(process)
        assert process.returncode == 0, self.log("migration")
        return output.decode().strip()

    async def migrate(self):
        await self._finish(self.release.pods["migration"]["spec"])

    async def admin(self, *arguments):
        """As `kubectl exec` in the operator's pod."""
        spec = self.release.admin_pod["spec"]
        spec["containers"][0]["args"] = ["admin", *arguments]
        return await self._finish(spec)

    async def pass_probes(self, name, process, http):
        (container,) = self.release.pods[name]["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]

        async def passes():
            assert process.returncode is None, self.log(name)
            with suppress(httpx2.TransportError):
                urls = [f"http://{self.addresses[name]}:{ports[probe['port']]}{probe['path']}" for probe in probes]
                return all([(await http.get(url)).is_success for url in urls])

        await eventually(passes, 300)


@asynccontextmanager
async def installed(folder, postgres, launch=as_process, **values):
    """As `helm install --wait`. Yields the pods, and the instance that they make."""
    pods = Pods(folder, postgres, launch, **values)
    await pods.migrate()
    processes = {}
    async with AsyncExitStack() as stack:
        stack.push_async_callback(lambda: asyncio.gather(*map(stop, processes.values())))
        for name in SERVICES:
            processes[name] = await pods.start(name, pods.release.pods[name]["spec"])
        cairn = await stack.enter_async_context(reaching(pods.urls, folder, postgres.url("migration")))
        for name, process in processes.items():
            await pods.pass_probes(name, process, cairn.http)
        yield pods, cairn
    for name, process in processes.items():
        assert (process.returncode, "Traceback" in pods.log(name)) == (0, False), pods.log(name)


async def do_the_main_job(pods, cairn):
    """From the install notes' first sign-in to a teammate's search. Returns the approved memory."""
    await pods.admin("scope", "create", "acme")
    await pods.admin("user", "create", "acme", "admin")
    await pods.admin("grant", "acme", "admin", "maintainer", "--cascade")
    admin = await cairn.person().sign_in(await pods.admin("login-link", "acme", "admin"))

    org = await cairn.org("acme")
    developer, teammate = await org.user("dev", "platform"), await org.user("mate", "platform/api", "reader")
    outsider = await org.user("sales", "sales")
    await developer.write("Deploys freeze on Friday afternoons.", org / "platform")
    memory = await developer.write("We chose PostgreSQL because it enforces tenancy.", org / "platform")
    await admin.approve(await developer.ask_review(memory))
    await cairn.embedded()

    async def found_by_meaning():
        answer = await teammate.search(query="reasons for our relational DBMS")
        return not answer.get("degraded") and answer["results"][0]

    hit = await eventually(found_by_meaning)
    assert (hit["id"], hit["trust"], hit["approved_by"]) == (memory["id"], "approved", "admin")
    assert await outsider.found("why PostgreSQL?") == []
    return memory

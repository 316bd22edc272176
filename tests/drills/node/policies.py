"""Enforces the cluster's NetworkPolicies with nftables, since neither Debian nor conda-forge has a plugin that does.

It knows the forms that the chart uses. As the specification says, the node itself may call any pod.
"""

import json
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2

_TABLE = """
add table ip policies
delete table ip policies
table ip policies {{
  chain Egress {{
    {Egress}
    ip saddr {network} drop
  }}
  chain Ingress {{
    {Ingress}
    ip daddr {network} drop
  }}
  chain forward {{
    type filter hook forward priority 10
    ct state established,related accept
    jump Egress
    jump Ingress
  }}
  chain input {{
    type filter hook input priority 10
    ct state established,related accept
    iifname != lo jump Egress
  }}
}}
"""


def _matches(selector, labels):
    assert set(selector) <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def _peer_matches(peer, home, pods, field):
    if block := peer.get("ipBlock"):
        return [" ".join([f"ip {field} {block['cidr']}", *(f"ip {field} != {x}" for x in block.get("except", []))])]
    spaces = peer.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": home}})
    return [
        f"ip {field} {address}"
        for address, pod in pods.items()
        if _matches(spaces, {"kubernetes.io/metadata.name": pod["namespace"]})
        and _matches(peer.get("podSelector", {}), pod.get("labels", {}))
    ]


def _allowed(way, policies, pods):
    key, own, other = ("to", "saddr", "daddr") if way == "Egress" else ("from", "daddr", "saddr")
    for address, pod in pods.items():
        binding = [
            policy["spec"]
            for policy in policies
            if policy["metadata"]["namespace"] == pod["namespace"]
            and way in policy["spec"]["policyTypes"]
            and _matches(policy["spec"]["podSelector"], pod.get("labels", {}))
        ]
        for rule in [rule for spec in binding for rule in spec.get(way.lower(), [])] if binding else [{}]:
            peers = [each for peer in rule.get(key, []) for each in _peer_matches(peer, pod["namespace"], pods, other)]
            for peer in peers if rule.get(key) else [""]:
                for port in [f"{p['protocol'].lower()} dport {p['port']}" for p in rule.get("ports", [])] or [""]:
                    yield f"ip {own} {address} {peer} {port} return"


def _ruleset(api, network):
    def items(path):
        return api.get(path, params={"resourceVersion": "0"}).raise_for_status().json()["items"]

    pods = {pod["status"]["podIP"]: pod["metadata"] for pod in items("/api/v1/pods") if "podIP" in pod["status"]}
    policies = items("/apis/networking.k8s.io/v1/networkpolicies")
    chains = {way: "\n".join(sorted(_allowed(way, policies, pods))) for way in ("Egress", "Ingress")}
    return _TABLE.format(network=network, **chains)


@contextmanager
def enforcing_policies(cluster, network):
    config = json.loads(cluster.kubeconfig.read_text())
    server, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    trust = ssl.create_default_context(cafile=server["certificate-authority"])
    headers, done = {"Authorization": f"Bearer {user['token']}", "Accept-Encoding": "identity"}, threading.Event()

    def follow():
        applied = None
        with httpx2.Client(
            base_url=server["server"], verify=trust, headers=headers, trust_env=False, timeout=60
        ) as api:
            while not done.wait(0.5):
                if (ruleset := _ruleset(api, network)) != applied:
                    subprocess.run(["nft", "-f", "-"], input=ruleset, text=True, check=True)
                    applied = ruleset

    with ThreadPoolExecutor(1) as thread:
        following = thread.submit(follow)
        try:
            yield
        finally:
            done.set()
            following.result()

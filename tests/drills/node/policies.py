"""Enforces the cluster's NetworkPolicies with nftables, since neither Debian nor conda-forge has a plugin that does.

It knows the forms that the chart uses. As the specification says, a node may call its own pods.
"""

import json
import queue
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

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


def _ruleset(pods, policies, network):
    pods = {pod["status"]["podIP"]: pod["metadata"] for pod in pods if "podIP" in pod["status"]}
    chains = {way: "\n".join(sorted(_allowed(way, policies, pods))) for way in ("Egress", "Ingress")}
    return _TABLE.format(network=network, **chains)


@contextmanager
def enforcing_policies(cluster, network, nodes):
    """`nodes` are the names of their network namespaces."""
    config = json.loads(cluster.kubeconfig.read_text())
    server, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    trust = ssl.create_default_context(cafile=server["certificate-authority"])
    headers = {"Authorization": f"Bearer {user['token']}"}
    pods, policies, events = {}, {}, queue.SimpleQueue()

    def watch(path, known):
        url = f"{server['server']}{path}?watch=true&resourceVersion=0&timeoutSeconds=86400"
        with (
            suppress(httpx2.TransportError),  # it ends with the API server
            httpx2.stream("GET", url, verify=trust, headers=headers, trust_env=False, timeout=None) as answer,
        ):
            for line in answer.raise_for_status().iter_lines():
                events.put((known, json.loads(line)))

    def follow():
        applied = None
        for known, event in iter(events.get, None):
            known[uid := event["object"]["metadata"]["uid"]] = event["object"]
            if event["type"] == "DELETED":
                del known[uid]
            if events.empty() and (ruleset := _ruleset(pods.values(), policies.values(), network)) != applied:
                for node in nodes:
                    nft = ["nsenter", f"--net=/run/netns/{node}", "nft", "-f", "-"]
                    subprocess.run(nft, input=ruleset, text=True, check=True)
                applied = ruleset

    for watched in (("/api/v1/pods", pods), ("/apis/networking.k8s.io/v1/networkpolicies", policies)):
        threading.Thread(target=watch, args=watched, daemon=True).start()
    with ThreadPoolExecutor(1) as thread:
        following = thread.submit(follow)
        try:
            yield
        finally:
            events.put(None)
            following.result()

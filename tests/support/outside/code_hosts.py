"""Stand-ins for GitHub's and GitLab's REST APIs on loopback, with their paging, rate limits and errors."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "stand-in-token"


def github_comment(number, pull, body, path="shop/orders.py", added="pass", day="2026-03-02", **more):
    return {
        "id": number,
        "html_url": f"https://github.example/acme/shop/pull/{pull}#discussion_r{number}",
        "pull_request_url": f"https://github.example/api/v3/repos/acme/shop/pulls/{pull}",
        "body": body,
        "path": path,
        "diff_hunk": f"@@ -1 +1,2 @@\n \n+{added}",
        "user": {"login": "reviewer", "type": "User"},
        "author_association": "MEMBER",
        "created_at": f"{day}T10:00:00Z",
        "updated_at": f"{day}T10:00:00Z",
    } | more


def gitlab_note(number, pull, body, username="reviewer", commit="c0ffee" * 6 + "abcd", **more):
    return {
        "id": number,
        "type": "DiffNote",
        "body": body,
        "author": {"username": username, "web_url": f"https://gitlab.example/{username}"},
        "created_at": "2026-03-02T10:00:00.000Z",
        "system": False,
        "noteable_type": "MergeRequest",
        "noteable_iid": pull,
        "project_id": 7,
        "position": {"head_sha": commit, "new_path": "shop/orders.py", "new_line": 2, "old_line": None},
    } | more


class Host:
    """`remaining` requests are answered until the limit is spent. `faults` are sent first, one a request."""

    def __init__(self):
        self.url, self.requests, self.faults, self.remaining, self.most_a_page = "", [], [], 5000, 100

    def page(self, items, path, query):
        size, number = min(int(query.get("per_page", 20)), self.most_a_page), int(query.get("page", 1))
        pages = {"prev": number - 1} if number > 1 else {}
        pages |= {"next": number + 1} if number * size < len(items) else {}
        links = [f'<{self.url}{path}?{urlencode(query | {"page": to})}>; rel="{rel}"' for rel, to in pages.items()]
        return 200, {"Link": ", ".join(links)} if links else {}, items[(number - 1) * size : number * size]

    def answer(self, target, authorization):
        self.requests.append((target, authorization))
        if self.faults:
            return self.faults.pop(0)
        if authorization not in (None, f"Bearer {TOKEN}"):
            return 401, {}, self.bad_token
        if not self.remaining:
            return self.spent(int(time.time()) + 1800)
        self.remaining -= 1
        parts = urlsplit(target)
        found = authorization and self.route(parts.path, dict(parse_qsl(parts.query)))  # the repository is private
        return found or (404, {}, self.not_found)


class GitHub(Host):
    def __init__(self):
        super().__init__()
        self.comments = []
        self.bad_token = {"message": "Bad credentials", "status": "401"}
        self.not_found = {"message": "Not Found", "status": "404"}

    def spent(self, reset):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)}
        return 403, headers, {"message": "API rate limit exceeded for user ID 1."}

    def route(self, path, query):
        if path == "/api/v3/repos/acme/old-name/pulls/comments":
            moved = f"{self.url}/api/v3/repositories/7/pulls/comments?{urlencode(query)}"
            return 301, {"Location": moved}, {"message": "Moved Permanently", "url": moved}
        if path not in ("/api/v3/repos/acme/shop/pulls/comments", "/api/v3/repositories/7/pulls/comments"):
            return None
        comments = [comment for comment in self.comments if comment["updated_at"] >= query.get("since", "")]
        order = f"{query['sort']}_at" if "sort" in query else "id"
        comments.sort(key=lambda one: (one[order], one["id"]), reverse=query.get("direction") == "desc")
        return self.page(comments, "/api/v3/repositories/7/pulls/comments", query)


class GitLab(Host):
    def __init__(self):
        super().__init__()
        self.discussions, self.updated, self.files, self.members = {}, {}, {}, ["reviewer"]
        self.bad_token = {"message": "401 Unauthorized"}
        self.not_found = {"message": "404 Project Not Found"}

    def spent(self, reset):
        return 429, {"RateLimit-Remaining": "0", "RateLimit-Reset": str(reset), "Retry-After": "1800"}, b"Retry later\n"

    def discuss(self, *notes, at="2026-03-02T10:00:00.000Z"):
        pull = notes[0]["noteable_iid"]
        self.discussions.setdefault(pull, []).append({"id": f"{notes[0]['id']:040x}", "notes": list(notes)})
        self.updated[pull] = at

    def route(self, path, query):
        rest = path.removeprefix("/api/v4/projects/acme%2Fweb%2Fshop/")
        if rest == "merge_requests":
            requests = [
                {
                    "iid": pull,
                    "updated_at": at,
                    "user_notes_count": sum(len(thread["notes"]) for thread in self.discussions[pull]),
                    "web_url": f"{self.url}/acme/web/shop/-/merge_requests/{pull}",
                }
                for pull, at in sorted(self.updated.items(), reverse=query.get("sort", "desc") == "desc")
                if at[:19] >= query.get("updated_after", "")[:19]
            ]
            return self.page(requests, path, query)
        if rest == "members/all":
            return self.page([{"username": name, "access_level": 30} for name in self.members], path, query)
        if found := re.fullmatch(r"merge_requests/(\d+)/discussions", rest):
            return self.page(self.discussions[int(found[1])], path, query)
        if (found := re.fullmatch("repository/files/([^/]+)/raw", rest)) and unquote(found[1]) in self.files:
            return 200, {}, self.files[unquote(found[1])].encode()
        return None


@contextmanager
def serving(host):
    """On a thread, since a command that runs in the test's process holds up its event loop."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = host.answer(self.path, self.headers.get("Authorization"))
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": str(len(body))} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        host.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield host
        finally:
            server.shutdown()

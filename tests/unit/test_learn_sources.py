"""Where review comments come from: saved files, GitHub and GitLab."""

import io
import json
import os
import re
from pathlib import Path

import pytest

from cairn_cli.learn import api, local_store
from cairn_cli.learn.fetching import fetch
from cairn_cli.learn.progress import Progress
from cairn_cli.learn.repositories import on_github, on_gitlab
from cairn_cli.learn.saved_files import read_file
from cairn_core.errors import InvalidArgument, SetupError
from tests.support.outside.code_hosts import TOKEN, GitHub, GitLab, github_comment, gitlab_note, serving

ONE, TWO = github_comment(1, 10, "Use the clock."), github_comment(2, 11, "Zürich\r\nagain")


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    for name in filter(re.compile("GH_|GITHUB_|GITLAB_|GL_|CI_SERVER|XDG_").match, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))  # no gh


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(api.time, "sleep", (seconds := []).append)
    return seconds


@pytest.fixture
def store():
    with local_store.opened() as opened:
        yield opened


@pytest.fixture
def github(monkeypatch):
    with serving(GitHub()) as host:
        host.comments, host.most_a_page = [github_comment(n, n, "Text", day=f"2026-03-0{n}") for n in range(1, 6)], 2
        monkeypatch.setenv("GH_HOST", host.url)
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
        yield host


def ids(comments):
    return sorted(comment.id for comment in comments)


def read(tmp_path, text, project_url=""):
    (path := tmp_path / "saved.json").write_text(text, encoding="utf-8")
    return read_file(path, project_url)


@pytest.mark.parametrize(
    "form", ["[{0},{1}]", "[{0}][{1}]", "[{0}]\r\n[]\r\n[{1}]\r\n", "[[{0}],[{1}]]", "{0}\n{1}\n", "\ufeff[{0},{1}]"]
)
def test_every_way_that_gh_prints_pages_reads_alike(tmp_path, form):
    comments = read(tmp_path, form.format(json.dumps(ONE), json.dumps(TWO)))
    assert [(one.id, one.text, one.code) for one in comments] == [
        (1, "Use the clock.", " \n+pass"),
        (2, "Zürich\nagain", " \n+pass"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"message": "Bad credentials", "status": "401"}', 'error: "Bad credentials"'),
        (json.dumps([ONE]) + '{"message": "API rate limit exceeded"}', "rate limit exceeded"),
        ('{"error": "invalid_token", "error_description": "Token is expired."}', "Token is expired"),
        ('[{"id": 1, "body": "x", "issue_url": "https://github.example/1"}]', "comments on issues"),
        ('[{"id": 1, "title": "x", "head": {}, "issue_url": ""}]', "holds pull requests"),
        ('[{"iid": 1, "source_branch": "x"}]', "holds merge requests"),
        (json.dumps([gitlab_note(1, 1, "x")]), "without their threads"),
        (json.dumps([{"notes": [gitlab_note(1, 1, "x", noteable_type="Issue")]}]), "not on a merge request"),
        (json.dumps([ONE | {"body": 5}]), "`body`"),
        (json.dumps([ONE | {"html_url": "javascript:alert(1)"}]), "not a web address"),
        ("<html>", "a web page"),
        ("HTTP/2.0 200 OK\r\n\r\n[]", "without --include"),
        ("id,body", "not JSON at line 1"),
        ('[{"id": "3f", "short_id": "3", "title": "Fix", "message": "Fix"}]', "holds commits"),
        ('[{"id": 1, "body": "x", "commit_id": "3f", "path": "a.py"}]', "comments on commits"),
        ("[1]", "plain values"),
        ("\n", "empty"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SetupError, match=f"saved.json: .*{cause}"):
        read(tmp_path, text)


def test_a_file_that_is_cut_off_anywhere_says_so(tmp_path):
    whole = json.dumps([TWO | {"user": None}])
    for length in range(1, len(whole)):
        with pytest.raises(SetupError, match="cut off"):
            read(tmp_path, whole[:length])


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps([ONE]).encode("utf-8-sig"))))
    assert [comment.text for comment in read_file(Path("-"), "")] == ["Use the clock."]


def test_progress_says_no_line_twice(capsys):
    progress = Progress("Reading", 2)
    for page in (["one"], ["two"], []):
        progress.counting(page)
        progress.end()
    assert capsys.readouterr().err == "Reading: 1 of 2\nReading: 2 of 2\n"


def test_bots_replies_and_outsiders_are_marked(tmp_path):
    changes = {
        "bots": [
            {"user": {"login": "lint[bot]"}},
            {"user": {"login": "x", "type": "Bot"}},
            {"user": {"login": "ci-robot"}},
        ],
        "replies": [{"in_reply_to_id": 7}],
        "outsiders": [{"author_association": "NONE"}, {"author_association": "FIRST_TIME_CONTRIBUTOR"}],
        "": [{"user": None}, {"user": {"login": "talbot"}}, {"author_association": "CONTRIBUTOR"}],
    }
    for reason, each in changes.items():
        assert {one.left_out for one in read(tmp_path, json.dumps([ONE | change for change in each]))} == {reason}


def test_a_saved_gitlab_note_links_to_the_remote_only_on_its_own_host(tmp_path):
    text = json.dumps([{"notes": [gitlab_note(5, 3, "Text")]}])
    (here,), (elsewhere,) = (
        read(tmp_path, text, f"https://{host}/acme/shop") for host in ("gitlab.example", "x.example")
    )
    assert here.url == "https://gitlab.example/acme/shop/-/merge_requests/3#note_5"
    assert elsewhere.url.startswith("https://gitlab.example/api/v4/projects/7/merge_requests/3")


def test_a_token_belongs_to_the_host_that_it_was_set_for(monkeypatch, tmp_path):
    for name in ("GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, name)
    (gh := tmp_path / "gh").write_text('#!/bin/sh\n[ "$4" = in.example ] && echo saved || echo "$GH_ENTERPRISE_TOKEN"')
    gh.chmod(0o755)

    def tokens(find, *given):
        return [find(name).token for name in given]

    others = ("https://own.example/a/b", "http://github.com/a/b", "https://own.example:8443/a/b", "in.example/a/b")
    assert tokens(on_github, "a/b", *others) == ["GH_TOKEN", "", "", "", "saved"]
    assert tokens(on_gitlab, "a/b", "https://own.example/a/b") == ["GITLAB_TOKEN", ""]
    monkeypatch.setenv("GH_HOST", "own.example")
    monkeypatch.setenv("GITLAB_HOST", "https://own.example/gitlab/")
    assert tokens(on_github, "https://github.com/a/b", *others) == ["GH_TOKEN", "GH_ENTERPRISE_TOKEN", "", "", "saved"]
    assert tokens(on_gitlab, "a/b", "https://gitlab.com/a/b") == ["GITLAB_TOKEN", ""]
    assert on_gitlab("a/b/c").api_url == "https://own.example/gitlab/api/v4/projects/a%2Fb%2Fc"
    assert on_github("https://github.com/a/b.git").api_url == "https://api.github.com/repos/a/b"


@pytest.mark.parametrize("given", ["shop", "a/..", "a/b?x=1", "a/b/pull/3", "https://me:pw@own.example/a/b"])
def test_what_is_no_repository_is_refused(given):
    with pytest.raises(InvalidArgument):
        on_github(given)


def test_github_is_paged_and_then_asked_only_for_what_is_new(github, store):
    assert ids(fetch(on_github("acme/old-name"), store, [])) == [1, 2, 3, 4, 5]
    github.requests.clear()
    github.comments[0] |= {"body": "Edited", "updated_at": "2026-03-06T10:00:00Z"}
    texts = {comment.id: comment.text for comment in fetch(on_github("acme/old-name"), store, [])}
    assert (len(texts), texts[1], len(github.requests)) == (5, "Edited", 2)  # the redirect, and one page


def test_a_spent_limit_or_a_bad_token_loses_nothing(github, store, monkeypatch):
    github.remaining = 2
    with pytest.raises(SetupError, match=r"rate limit .* is spent until .* Kept so far: 4 comments"):
        fetch(on_github("acme/shop"), store, [])
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "expired")
    with pytest.raises(SetupError, match=r"refused the token .*Bad credentials.* Kept so far: 4 comments"):
        fetch(on_github("acme/shop"), store, [])
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    github.remaining = 2  # the last page, and what is new
    github.comments.append(github_comment(6, 6, "Text", day="2026-03-06"))
    assert ids(fetch(on_github("acme/shop"), store, [])) == [1, 2, 3, 4, 5, 6]


def test_a_short_limit_and_a_passing_failure_are_waited_out(github, store, waits):
    secondary = {"message": "You have exceeded a secondary rate limit."}
    github.faults = [(403, {"retry-after": "7"}, secondary), (403, {}, secondary), (502, {}, b"")]
    github.faults.append((200, {"Content-Length": "900"}, b"[{"))
    assert (len(fetch(on_github("acme/shop"), store, [])), waits) == (5, [7, 60, 0.5, 2])


def test_no_link_or_redirect_takes_the_token_to_another_host(github, store):
    with serving(GitHub()) as other:
        for fault in ((200, {"Link": f'<{other.url}/x>; rel="next"'}, []), (301, {"Location": other.url}, {})):
            github.faults = [fault]
            with pytest.raises(SetupError, match="another host"):
                fetch(on_github("acme/shop"), store, [])
        assert other.requests == []
        with pytest.raises(SetupError, match=r"not there, or may not be read .* No token is set for this host"):
            fetch(on_github(f"{other.url}/acme/shop"), store, [])
        assert [authorization for _, authorization in other.requests] == [None]
    assert len(fetch(on_github("acme/shop"), store, [])) == 5


def test_gitlab_gives_threads_with_their_code_and_goes_on_after_its_limit(store, monkeypatch):
    with serving(GitLab()) as gitlab:
        monkeypatch.setenv("GITLAB_HOST", gitlab.url)
        monkeypatch.setenv("GITLAB_TOKEN", TOKEN)
        gitlab.files["shop/orders.py"], gitlab.most_a_page = "def total():\n    print(order)\n", 2
        gitlab.discuss(gitlab_note(1, 1, "Log it."), gitlab_note(2, 1, "Done."), at="2026-03-01T10:00:00.000Z")
        gitlab.discuss(gitlab_note(3, 2, "added 1 commit", system=True))
        gitlab.discuss(gitlab_note(4, 2, "Coverage fell.", "project_7_bot_4ffca2"))
        gitlab.discuss(gitlab_note(5, 2, "Me too.", "passer-by"))
        gitlab.discuss(gitlab_note(6, 3, "On no line.", position=None))
        gitlab.remaining = 4
        with pytest.raises(SetupError, match=r"is spent until .* Kept so far: 1 comment"):
            fetch(on_gitlab("acme/web/shop"), store, [])
        gitlab.remaining = 100
        found = {comment.id: comment for comment in fetch(on_gitlab("acme/web/shop"), store, [])}
        assert {n: one.left_out for n, one in found.items()} == {1: "", 2: "replies", 4: "bots", 5: "outsiders", 6: ""}
        assert found[1].code == " def total():\n+    print(order)"
        assert found[1].url == f"{gitlab.url}/acme/web/shop/-/merge_requests/1#note_1"

        gitlab.requests.clear()
        gitlab.discuss(gitlab_note(7, 3, "Later."), at="2026-03-09T10:00:00.000Z")
        assert ids(fetch(on_gitlab("acme/web/shop"), store, [])) == [1, 2, 4, 5, 6, 7]
        assert re.findall(r"requests/(\d+)/", str(gitlab.requests)) == ["3"]

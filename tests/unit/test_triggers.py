import random
import re
import subprocess
from itertools import count

import pytest
import re2
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn_core.errors import InvalidArgument
from cairn_core.triggers.definition import describe, parse_triggers
from cairn_core.triggers.matching import compiled, first_match, watches
from cairn_core.triggers.prefilter import may_match, required_words, searchable
from cairn_core.triggers.shell import command_forms
from cairn_core.triggers.shell_writes import writes

RUNS_IT = [
    "npm install",
    "cd web && sudo npm install",
    "bash -lc 'cd web; npm install'",
    "bash -euo pipefail -c \"sh -c 'npm install'\"",
    "yes | npm   install | tee log",
    "(cd web; { npm install; })",
    'echo "done: $(npm install)"',
    "echo `npm install`",
    "OUT=$(npm install) make",
    "diff <(npm install) old",
    "CI=1 NAME='a b' npm install",
    "sudo -Eu deploy CI=1 npm install",
    "sudo --user deploy -- npm install",
    "timeout -k 3 5 npm install",
    "env -i -u HOME A=b npm install",
    "env -S 'npm install'",
    "gtimeout -s KILL 5 stdbuf -o L watch -n 5 npm install",
    "direnv exec . npm install",
    "parallel -j 4 'cd {} && npm install' ::: web api",
    "parallel npm ::: install",
    "parallel ::: ls 'npm install'",
    "script -qec 'npm install' /dev/null",
    "script log --command='npm install'",
    "script -q /dev/null npm install",
    "ls | xargs -n1 -I {} npm install {}",
    "time nice -n 5 nohup command npm install &",
    "flock /tmp/lock -c 'npm install'",
    "su deploy -c 'npm install'",
    "su -lc 'npm install' deploy",
    "su --command='npm install' deploy",
    "flock -n /tmp/lock --command 'npm install'",
    "script log -q -c 'npm install'",
    "script -q /dev/null npm install -c x",
    "env --split-string='npm' install",
    "eval 'npm' install",
    r"find . -name package.json -exec ls {} + -execdir npm install \;",
    "bash <<'END'\ncd web\nnpm install\nEND",
    "cd web && sudo bash -s <<-END\n\tnpm install\n\tEND",
    "cat <<END | sh\nnpm install\nEND",
    "cat <<END\n$(npm install)\nEND",
    "cat > notes <<END\nhello\nEND\nnpm install",
    "sh <<< 'npm install'",
    "echo 'npm install' | bash",
    "\"npm\" 'install'",
    "n\\pm in'st'all",
    "\\npm install",
    "ls\n\\npm install",
    r"$'\x6epm' install",
    "/usr/local/bin/npm install",
    "/usr/bin/env ./bin/npm install",
    "npm \\\n  install",
    "np\\\nm install",
    "cd web\r\nnpm install\r\n",
    "npm 2>/dev/null install",
    "> log npm install",
    "if ! npm install; then exit 1; fi",
    "for d in a b; do (cd $d && npm install) done",
    "case $1 in web) npm install;; esac",
    "# first \\\nnpm install",
    'npm install "unclosed',
    "npm install && (",
    "git commit -m 'x' && npm install",
    "cat <<END\n" + "x $y z " * 20_000 + "\nEND\nnpm install",
    "cat <<END " * 20_000 + "\nEND" * 20_000 + "\nnpm install",
    "sudo -s <<END\nnpm install\nEND",
    "cat <<END | tee log |\nnpm install\nEND\nbash",
    "time { npm.cmd install; }",
    "echo " + "é日本" * 5000 + " && npm install",
    "$(" * 5000 + "npm install" + ")" * 5000,
    ["npm", "install"],
    ["/bin/bash", "-lc", "cd web && npm install"],
]
ONLY_QUOTES_IT = [
    "pnpm install",
    "git commit -m 'Never run npm install'",
    'git commit -am "npm install; npm install"',
    "sudo git -C web commit --message='Drop npm install'",
    "git commit -m \"$(cat <<'END'\nDon't (ever)\nnpm install\nEND\n)\"",
    "gh pr create --title Fix --body 'Run npm install'",
    "cat > README.md <<END\nnpm install\nEND",
    "cat <<'END'\n$(npm install)\nEND",
    "bash setup.sh <<END\nnpm install\nEND",
    "ls # npm install",
    "npm; install",
    "parallel echo ::: ls",
    "script -c; parallel; direnv exec",
    ["git", "commit", "-m", "x && npm install"],
]


def fires(pattern, command):
    """As a hook asks: the prefilter first."""
    trigger = {"on": "command", "pattern": pattern, "action": "stop"}
    return may_match(required_words(pattern), searchable(command)) and first_match(trigger, command) is not None


def test_a_command_fires_wherever_it_runs_and_not_where_it_is_quoted():
    assert [command[:80] for command in RUNS_IT if not fires("^npm install( |$)", command)] == []
    for pattern in ("^npm install", r"(^|\s)npm install"):
        assert [command for command in ONLY_QUOTES_IT if fires(pattern, command)] == []
    for command in ("echo 'npm install'", "command -v npm install", "grep -c 'npm install' x", "uv run npm install"):
        assert not fires("^npm install", command)


# Each @ becomes a call that bash reports, if it runs it.
PARTS = [
    "@ > /dev/null",
    "@ 2>&1 | cat",
    "@ | cat | cat",
    "@ &&\n@ & wait",
    "A='1 2' @ \\\n --more",
    "(@; { @; }) # it's @",
    "if @; then @; fi",
    "for i in '@'\ndo @; done",
    "for ((i = 1 << 2; i < 5; i++)); do @; done",
    "x=$(case a\nin\n (b | a) @;;\n run) ;; esac; @)",
    "f() { @; }; f; function g { @; }; g",
    ": \"$(@) @ \\$(@)\" '$(@)' a#b $'\\'' ; @",
    ": `@` `: \\`@\\``",
    ': "${unset:-$(@)}" ${unset//\\"/} $((1 << 2)); @',
    "list=(@\n@); cat <(@)",
    "[[ a =~ ^(a|b)$ &&\n1 < 2 ]] && @",
    "cat <<'EOF'\n@\nit's $(@)\nEOF",
    "cat <<END | cat; @\nENDPOINT=1\n END\n$(@) `@` \\$(@)\n@\nEND",
    "cat <<A <<-B\n@\nA\n\t@\n\tB",
    ": \"$(cat <<'EOF'\n@ (it's\nEOF\n)\"",
    "bash <<EOF\n@\nEOF",
    'bash -ec \'@; : "@"\' && eval "@; @"',
]


def test_the_commands_that_are_found_are_those_that_bash_runs():
    numbers = count()
    script = re.sub("@", lambda _: f"run {next(numbers)}", "\n".join(random.Random(1).choices(PARTS, k=300)))
    reporting = "exec 3>&1 >/dev/null; run() { echo $1 >&3; }; export -f run\n"
    ran = subprocess.run(["bash", "-c", reporting + script], input="", capture_output=True, text=True, check=True)
    found = {form.split()[1] for form, _ in command_forms(script) if form.startswith("run ")}
    assert (found, ran.stderr) == (set(ran.stdout.split()), "")


@settings(max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"\"'`\\$(){}<>|&;#= \n", "<<E", "E", "case", "in", "[[", "sh -c ", "eval ", "env -"]))
)
def test_a_broken_line_is_read_to_its_end_and_hides_nothing_before_it(pieces):
    assert ("npm install", None) in command_forms("npm install\n" + "".join(pieces))


def test_a_pattern_sees_wrappers_assignments_and_arguments():
    for pattern, command in [
        ("^sudo ", "cd x && CI=1 sudo ls"),
        ("^SKIP=.* git commit", "SKIP=lint git commit -m 'a b'"),
        ("^export TOKEN=a b$", "export TOKEN='a b'"),
        ("(?i)drop table", 'psql -c "DROP TABLE users"'),
        ("^git commit .*-m WIP", "git commit -m 'WIP: more'"),
        ("--no-verify", "git commit -m 'Use --no-verify' --no-verify"),
        ("^git push .*--force( |$)", "git -C web push origin main --force 2>&1"),
        (r"^rm -rf \$HOME/", 'rm -rf "$HOME"/x'),
    ]:
        assert fires(pattern, command), pattern


DIFF = "<<'END'\n--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n-moved\n-log(x)\n same\n+print(x)\n+moved\nEND"


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("sed -i 's/log(x)/print(x)/' a.py", "print(x)"),
        ("sed -i '' -e '3,$s|log|print|g' -e '/old/d' a.py", "print"),
        (r"sudo sed -Ei.bak 's/(a)\/b/\1print\nmore/; /^def/s#x#y#' a.py", "print\nmore\ny"),
        (r"sed --in-place '/import/a\    print(x)' a.py", "    print(x)"),
        ("sed -i '3i print(x)' a.py", "print(x)"),
        ("perl -pi -e 's/log/print/g' a.py", "print"),
        (f"git apply {DIFF}", "print(x)"),
        (f"patch -p1 {DIFF}", "print(x)"),
        ("sed -i '/print(x)/d; s/print//' a.py", None),
        ("sed 's/log/print/' a.py | grep -i print", None),
        ("perl -Mstrict -e 's/log/print/' a.py", None),
        ("sed -i", None),
        (f"git apply --check {DIFF}", None),
    ],
)
def test_an_edit_in_place_shows_its_new_text(command, text):
    assert writes(command, "/repo") == ([("/repo/a.py", text, True)] if text else [])


def test_lines_are_matched_one_by_one_in_the_files_that_are_watched():
    edit = {"on": "edit", "pattern": r"^\s*print\(.*\)$", "action": "tell"}
    assert first_match(edit, "x = 1\r\n  print(x)\r\n") == "  print(x)"
    assert first_match(edit, "print(\n)\ud800") is None
    assert watches(edit, "any/file", [])
    assert watches(edit, "src/db.py", ["src/db.py::connect("])
    assert not watches(edit, "vendor/x/src/db.py", ["src/db.py"])
    assert watches(edit | {"paths": ["*.{py,pyi}"]}, "a/b.py", ["docs"])
    assert not watches(edit | {"paths": ["*.py"]}, "docs/b.md", ["docs"])
    assert (
        describe(edit, ["src::x"]) == r"When a line added to src matches `^\s*print\(.*\)$`, show the agent this rule."
    )


def test_a_faulty_trigger_is_refused_with_the_reason():
    good = {"on": "command", "pattern": "^npm ", "examples": ["cd a && npm i"], "counterexamples": ["pnpm i"]}
    assert parse_triggers([good | {"paths": []}, good]) == [good | {"action": "tell"}]
    for change, reason in [
        ({"pattern": "(npm"}, "does not compile: missing \\)"),
        ({"pattern": "npm(?! ci)"}, "no look-around"),
        *(({"pattern": pattern}, "matches everything") for pattern in ("", ".*", ".", "^", "npm|", r"\w+", "(x)?")),
        ({"pattern": r"\pL{30}"}, "too costly"),
        ({"pattern": "x" * 501}, "limit is 500"),
        ({"pattern": None}, "must hold text"),
        ({"pattern": "a\0"}, "NUL"),
        ({"examples": ["npm i", "yarn"]}, "does not match example 2"),
        ({"examples": "npm i"}, "must be a list"),
        ({"counterexamples": ["sudo npm i"]}, "matches counterexample 1"),
        ({"on": "error", "action": "stop"}, "must be tell"),
        ({"on": ["edit"]}, "one of: command, edit, error"),
        ({"action": "warn"}, "one of: tell, stop, block"),
        ({"paths": ["src"]}, "only an `edit` trigger"),
        ({"path": ["src"]}, "unknown field"),
    ]:
        with pytest.raises(InvalidArgument, match=f"Trigger 2: .*{reason}"):
            parse_triggers([good, good | change])
    with pytest.raises(InvalidArgument, match="limit is 20"):
        parse_triggers([good] * 21)


def test_the_prefilter_finds_the_words_of_a_pattern():
    assert required_words(r"^git push .*--force( |$)") == [["--force"], ["push"], ["git"]]
    assert required_words(r"(?i)\b(Yarn|npm) adds?\.[a-z)]+") == [["yarn", "npm"], ["add"], ["."]]
    assert not may_match(required_words("^git push .*--force"), searchable("git push origin"))


PIECES = r"a b A K ſ 1 , } { ] [ [^ [:alpha:] - ( ) ) (?: (?i) (?i: (?P<n> | ? * + {2} {0,1} {,2} {01} . ^ $ \b \. \\ \' \x61 \x{61} \141 \pL \p{Lu} \Qa|\E"


@settings(max_examples=500, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES.split()), max_size=7), st.lists(st.text("abAks1,{}].\\' ", max_size=4), min_size=20)
)
def test_the_prefilter_never_hides_a_match(pieces, texts):
    pattern = "".join(pieces)
    try:
        expression = compiled(pattern)
    except re2.error:
        return
    words = required_words(pattern)
    assert all(may_match(words, searchable(text)) for text in [*texts, pattern] if expression.search(text.encode()))

"""Which references and names a secret may have, and how its value is masked. These need no server."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cairn_cli.secrets.masking import Masker
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.secret_names import require_variable_name
from cairn_core.kinds.secret_references import Reference, parse_reference

VALUE = 'zq7 "Lm/2+é' + "Rk93xTw1"


@pytest.mark.parametrize(
    "text, path, key",
    [
        ("vault://kv/payments/stripe#api_key", "kv/payments/stripe", "api_key"),
        ("op://Team Vault/Stripe/live/secret key", "Team Vault/Stripe/live/secret key", ""),
        ("op://dev/deploy/private key?ssh-format=openssh", "dev/deploy/private key", "?ssh-format=openssh"),
        ("sops://./.secrets/prod.enc.yaml#db.password", ".secrets/prod.enc.yaml", "db.password"),
        ("keyring://github.com/me@example.com", "github.com", "me@example.com"),
    ],
)
def test_a_reference_is_read_into_its_parts(text, path, key):
    assert parse_reference(text) == Reference(text.partition(":")[0], path, key)


@pytest.mark.parametrize(
    "text",
    [
        *("zq7Lm2", "https://zq7.example/x", "postgres://me:zq7@db/x", "vault://zq7", "vault://kv/zq7", "op://zq7/b"),
        *("vault://kv/../sys/zq7#k", "vault://kv/%2e%2e/zq7#k", "vault://kv/./zq7#k", "vault://kv/zq7?version=1#k"),
        *("vault://https://zq7.example/kv/a#k", "vault://me:zq7@host/kv/a#k", "vault://zq7:8200/kv/a#k"),
        *("sops:///etc/zq7#k", "sops://../zq7#k", "sops://~/zq7#k", "sops://--output=zq7#k", 'sops://a#zq7"]["b'),
        *("op://--out-file/zq7/c", "op://a/b/zq7\n--force", "op://$zq7/b/c", "op://a/b/zq7?account=x", "keyring://zq7"),
        "vault://kv/zq7\u202e#k",
        pytest.param("op://a/b/zq7" + "x" * 500, id="long"),
    ],
)
def test_anything_else_is_refused_and_not_repeated(text):
    with pytest.raises(InvalidArgument) as refusal:
        parse_reference(text)
    assert "zq7" not in str(refusal.value.as_json())


def test_no_name_may_change_how_programs_start():
    refused = """PATH LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES NODE_OPTIONS NODE_EXTRA_CA_CERTS BASH_ENV ENV SHELLOPTS
    PS4 IFS PROMPT_COMMAND ZDOTDIR HOME GIT_SSH_COMMAND GIT_SSH GIT_ASKPASS GIT_CONFIG_KEY_0 GIT_EXTERNAL_DIFF SSH_ASKPASS
    PYTHONPATH PYTHONSTARTUP PYTHONWARNINGS PERL5OPT PERL5DB RUBYOPT JAVA_TOOL_OPTIONS _JAVA_OPTIONS CLASSPATH GOFLAGS
    RUSTC_WRAPPER DOTNET_STARTUP_HOOKS CORECLR_PROFILER GCONV_PATH OPENSSL_CONF LESSOPEN MANPAGER EDITOR CC MAKEFLAGS
    npm_config_script_shell PIP_INDEX_URL https_proxy SSL_CERT_FILE REQUESTS_CA_BUNDLE KUBECONFIG DOCKER_HOST Path
    VAULT_ADDR VAULT_TOKEN BAO_ADDR OP_SERVICE_ACCOUNT_TOKEN SOPS_AGE_KEY CAIRN_URL CAIRN_TOKEN XDG_CONFIG_HOME A=B 1A"""
    for name in [*refused.split(), "", "A B", "KEY\n", "ΡATH"]:
        with pytest.raises(InvalidArgument):
            require_variable_name(name)
    allowed = """STRIPE_KEY DATABASE_URL PGPASSWORD GITHUB_TOKEN NODE_AUTH_TOKEN CARGO_REGISTRY_TOKEN DOCKER_PASSWORD
    AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY SSH_PRIVATE_KEY SENTRY_DSN SLACK_WEBHOOK_URL LDAP_PASSWORD TF_VAR_db_host"""
    assert list(map(require_variable_name, allowed.split())) == allowed.split()


def masked(values, chunks):
    masker = Masker(values)
    return b"".join(map(masker.feed, chunks)) + masker.release()


@given(st.lists(st.text("ab", min_size=1, max_size=6), min_size=1, max_size=3), st.lists(st.text("abc", max_size=7)))
def test_masking_does_not_depend_on_chunks_and_keeps_all_else(values, chunks):
    text = "".join(chunks)
    hidden = {at + i for v in values for at in range(len(text)) if text.startswith(v, at) for i in range(len(v))}
    result = masked(values, [chunk.encode() for chunk in chunks])
    assert result == masked(values, [text.encode()])
    assert result.replace(b"*", b"").decode() == "".join(c for at, c in enumerate(text) if at not in hidden)


def test_only_the_start_of_a_secret_waits():
    masker = Masker([VALUE])
    assert masker.feed(b"Name: ") == b"Name: "
    assert (masker.feed(b"quiz"), masker.can_release, masker.release()) == (b"qui", True, b"z")
    assert (masker.feed(VALUE.encode()[1:9]), masker.can_release) == (b"", False)
    assert masker.feed(VALUE.encode()[9:] + b"!") == b"***!"


def test_a_value_is_masked_as_programs_print_it():
    for text in (json.dumps(VALUE)[1:-1], quote(VALUE, safe=""), base64.b64encode(VALUE.encode()).decode()):
        assert masked([VALUE], [text.encode()]) == b"***"
    for user in ("a:", "ab:", "abc:"):
        assert b"***" in masked([VALUE], [base64.b64encode(f"{user}{VALUE}".encode())])
    lines = "{\n  first line of it\n  second line of it\n}\n"
    assert masked([lines, ""], [b"log: first line of it\r\n{}"]) == b"log: ***\r\n{}"

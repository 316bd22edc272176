"""Which variables a secret may set: none that changes what a program loads, runs, trusts or connects to.

Every program has such variables, so they are told by their family and their ending, and not one by one.
"""

import re

from cairn_core.errors import InvalidArgument

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")

# The loader's, the shell's, and those by which Cairn and the stores are reached, whatever they end in.
_ALWAYS = re.compile(
    r"(?:_?LD|DYLD|_RLD|LDR|BASH|GIT_CONFIG)_.*|.*ASKPASS.*|USER(?:NAME)?|PWD|CAIRN_(?:URL|TOKEN|SCOPE|DATA)"
    r"|(?:VAULT|BAO)_(?:TOKEN|NAMESPACE|CA[CP].*|CLIENT_.*|SKIP_VERIFY|TLS_.*|.*ADDR)"
    r"|OP_(?:SERVICE_ACCOUNT_TOKEN|CONNECT_.*|SESSION.*|ACCOUNT)|SOPS_(?:AGE|GPG|PGP|KMS|GCP|AZURE|VAULT|KEYSERVICE)\w*"
)
# Such as NODE_AUTH_TOKEN, which belongs to a family below and is only a credential.
_CREDENTIAL = re.compile(
    r".*(?:TOKEN|KEY|SECRET|PASS(?:WORD|WD|PHRASE)?|CREDENTIALS?|_(?:PWD|PAT|AUTH|USER(?:NAME)?|KEY_ID|DSN))"
)
_FAMILY = re.compile(
    r"(?:PYTHON|PERL|RUBY|NODE_|LUA|TCL|_?JAVA_|JDK_|DOTNET_|COMPLUS_|COR(?:ECLR)?_|MONO_|GLIBC_|MALLOC_|OPENSSL_|LESS"
    r"|VIM|EMACS|RUST(?:C|DOC|UP)?_|CGO_|GO(?:TOOLCHAIN|DEBUG|INSECURE|SUMDB|NOSUM|PRIVATE|VCS|AUTH|CACHE|WORK|MOD)"
    r"|ERL_|R_|PHP_|GIT_|HG|SVN_|CVS_|SSH_(?:AUTH|SK|AGENT|PKCS)|RSYNC_|SUDO_|NPM_CONFIG_|YARN_|PNPM_|COREPACK_|BUN_"
    r"|DENO_|ELECTRON_|PIP_|PIPX_|UV_|CONDA|POETRY_|PYENV_|PYTEST_|GEM_|BUNDLE_|RBENV_|CARGO_|MAVEN_|GRADLE_|COMPOSER"
    r"|CMAKE_|MAKE|GCC_|PKG_CONFIG|NIX_|DOCKER_|COMPOSE_|BUILDKIT_|TF_CLI_|ANSIBLE_|HELM_|SSL_|CURL_|KRB5|XDG_|DBUS_"
    r"|GTK|GIO_|QT_|LC_|ZSH|FISH_|HIST|SYSTEMD_|AWS_ENDPOINT_).*"
)
_ENDING = re.compile(
    r".*(?:PATHS?|PATHEXT|HOME|ROOT|DIRS?|PREFIX|FILES?|CONFIG|CONF|RC|ENV|ENVIRON|SETTINGS|MODULES?|PLUGINS?|HOOKS?"
    r"|LIBS?|LIBRARY|LIBRARIES|PRELOAD|STARTUP|INIT|OPTS?|OPTIONS|FLAGS|ARGS|COMMAND|CMD|EXEC|EXECUTABLE|BIN|BINARY"
    r"|PROG|PROGRAM|SCRIPT|SHELL|WRAPPER|LAUNCHER|RUNNER|LINKER|COMPILER|INTERPRETER|HELPER|EDITOR|PAGER|BROWSER"
    r"|PROXY|CA_BUNDLE|CA_CERTS|CAINFO|NO_VERIFY)"
    r"|_|IFS|PS\d|R?PROMPT\d?|POSIXLY_CORRECT|GLOBIGNORE|FCEDIT|VISUAL|COMSPEC|TMP|TEMP|TERM(?:INFO|CAP)?|TZ|LANG(?:UAGE)?"
    r"|LOGNAME|DISPLAY|HOSTALIASES|LOCALDOMAIN|CC|CXX|CPP|FC|LD|AR|AS|RM|RANLIB|RUSTC|RUSTDOC"
)


def require_variable_name(name: str) -> str:
    """A malformed name is not repeated, since it may be a value that was typed in the wrong place."""
    if not _VARIABLE.fullmatch(name):
        raise InvalidArgument(
            "A secret's `title` is its variable's name, such as STRIPE_KEY: up to 128 letters, digits and underscores, "
            "and no digit first.",
            field="title",
        )
    upper = name.upper()  # some programs read both spellings
    is_steering = _FAMILY.fullmatch(upper) or _ENDING.fullmatch(upper)
    if _ALWAYS.fullmatch(upper) or (is_steering and not _CREDENTIAL.fullmatch(upper)):
        raise InvalidArgument(
            f"A secret cannot be named {name}: a variable like that changes how programs start, or where they connect. "
            "Use a name that says what it holds, such as one that ends in _KEY, _TOKEN or _PASSWORD.",
            field="title",
        )
    return name

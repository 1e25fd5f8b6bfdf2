"""This machine's settings for reaching packages: proxies, certificates and package indexes.

Settings are picked by name, so a model's or a cloud's key is never among them.
"""

import base64
import binascii
import configparser
import json
import netrc
import os
import re
import shutil
import ssl
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import certifi
import yaml

from heldout.faults import Refused

FOLDER = "/run/heldout-build"
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    "NODE_EXTRA_CA_CERTS",
)
# A shorter password would be found by chance in any build. It counts with its user's name only.
SHORTEST_SECRET = 10

_DEBIANS_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_PIP_KEYS = "(extra-)?index-url|find-links|trusted-host|proxy|(default-)?timeout|retries"
_UV_KEYS = (
    "(default-)?index|(extra-)?index-url|index-strategy|find-links|(allow-)?insecure-host"
    "|(python|pypy)-install-mirror|http-timeout"
)
_NPM_KEYS = (
    "(@.+:)?registry|(https?-)?proxy|no-?proxy|strict-ssl|fetch-.+|disturl"
    "|(//.+:)?(_auth|_authtoken|_password|username|always-auth)"
)
_YARN_KEYS = "npm-(registry-server|auth-token|auth-ident|always-auth)|https?-proxy|registry"
_VARIABLES = re.compile(
    f"(https?|ftp|all|no)-proxy|pip-({_PIP_KEYS})|uv-({_UV_KEYS}|index-.+-(username|password))"
    "|poetry-(http-basic-.+-(username|password)|repositories-.+-url)"
    f"|p?npm-config-({_NPM_KEYS.replace('_', '-')})|yarn-({_YARN_KEYS})"
    "|corepack-(npm-(registry|token|username|password)|integrity-keys)"
)
_GIT_KEYS = r"^(http\.(.+\.)?(proxy|sslcainfo)|url\.https?://.+\.insteadof)$"
_LOGIN_NAME = re.compile(r"(password|token|_auth|auth_ident)$", re.IGNORECASE)
_URL = re.compile(r"\b(?:https?|socks\w*)://(?:([^\s/]*)@)?([^\s/:@\"']+)")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


@dataclass(frozen=True)
class BuildSettings:
    variables: dict[str, str] = field(repr=False)
    # By their paths in the sandbox.
    files: dict[str, bytes] = field(repr=False)
    logins: frozenset[str] = field(default=frozenset(), repr=False)

    def secrets(self) -> list[str]:
        """The logins, in each form that a log or a file may have. The longest comes first."""
        return sorted(self.logins, key=lambda login: (-len(login), login))

    def masked(self, text: str) -> str:
        for login in self.secrets():
            text = text.replace(login, "***")
        return text


def build_settings(folder: str = FOLDER, *, with_logins: bool = True) -> BuildSettings:
    """`folder` is where the sandbox will have the files."""
    found = _Collector(folder, with_logins)
    for name, value in os.environ.items():
        if _VARIABLES.fullmatch(name.lower().replace("_", "-")):
            found.add_variable(name, value)
    for read in (_pip, _uv, _poetry, _npm, _yarn, _curl, _git, _apt, _netrc, _certificates):
        read(found)
    return BuildSettings(found.variables, found.files, frozenset(found.logins))


class _Collector:
    def __init__(self, folder: str, with_logins: bool) -> None:
        self.folder, self.with_logins = folder, with_logins
        self.variables: dict[str, str] = {}
        self.files: dict[str, bytes] = {}
        self.logins: set[str] = set()
        self.hosts: set[str] = set()
        self.certificates: list[str] = []

    def kept(self, name: str, value: str) -> str:
        """What the sandbox gets of a setting, which may be nothing."""
        if _LOGIN_NAME.search(name):
            self._add_login(value)
            if name.endswith(("_auth", "_password")):  # npm keeps these in base64.
                with suppress(binascii.Error, UnicodeError):
                    self._add_login(base64.b64decode(value, validate=True).decode())
            return value if self.with_logins else ""
        if name.lower().endswith("username"):
            return value if self.with_logins else ""
        if re.search("(index|index.url|find.links|mirror|registry)$", name, re.IGNORECASE):
            value = " ".join(filter(_URL.search, value.split()))  # A local path is not there.
        elif name.lower().endswith("proxy") and "@" in value and "://" not in value:
            value = f"http://{value}"
        for login, host in _URL.findall(value):
            self.hosts.add(host)
            self._add_login(login)
            if login and not self.with_logins:
                value = value.replace(f"{login}@", "")
        return value

    def _add_login(self, login: str) -> None:
        user, colon, password = login.partition(":")
        # GitHub takes a token as the user's name.
        secret = user if password in ("", "x-oauth-basic") else password
        forms = [secret, unquote(secret)] if len(secret) >= SHORTEST_SECRET else []
        if colon and password:
            forms += [login, base64.b64encode(unquote(login).encode()).decode()]
        self.logins.update(forms)

    def add_variable(self, name: str, value: str) -> None:
        if value := self.kept(name, value):
            self.variables.setdefault(name, value)

    def add_file(self, name: str, lines: list[str], variable: str, target: str = "") -> None:
        if lines:
            self.files[f"{self.folder}/{name}"] = "".join(f"{line}\n" for line in lines).encode()
            self.variables[variable] = f"{self.folder}/{target or name}"

    def assignments(self, settings: dict[str, str], keys: str) -> list[str]:
        chosen = {key: settings[key] for key in settings if re.fullmatch(keys, key, re.IGNORECASE)}
        values = {key: self.kept(key, " ".join(value.split())) for key, value in chosen.items()}
        return [f"{key}={value}" for key, value in values.items() if value]

    def trust(self, path: str | Path | None) -> None:
        if path:
            self.certificates += _CERTIFICATE.findall(_text(Path(path).expanduser()))


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def _parsed(path: Path, parse: Callable[[str], Any]) -> Any:
    try:
        return dict(parse(_text(path)) or {})
    except (configparser.Error, yaml.YAMLError, TypeError, ValueError):
        # The parser's own words would quote the line, which may hold a password.
        raise Refused(f"{path} is not valid, and a build needs its settings. Correct it.") from None


def _named(*variables: str) -> list[Path]:
    return [Path(os.environ[name]) for name in variables if os.environ.get(name)]


def _config_files(name: str) -> list[Path]:
    """Of these, a later one overrides an earlier one."""
    folders = [
        *("/etc", *(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")),
        Path.home() / "Library/Application Support",
        os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config",
    ]
    return [Path(folder, name) for folder in folders]


def _expanded(text: str) -> str:
    return re.sub(r"\$\{(\w+)(?:\?|:?-([^}]*))?\}", lambda m: os.getenv(m[1], m[2] or ""), text)


def _pairs(path: Path) -> Iterator[tuple[str, str]]:
    """The lines of .npmrc, .yarnrc and .curlrc: a name, then a space or =, then a value."""
    for line in _expanded(_text(path)).splitlines():
        if found := re.fullmatch(r"\s*([^\s#;=][^\s=]*)[\s=]+(.*?)\s*", line):
            yield found[1].strip('"').removeprefix("--"), found[2].strip("\"'")


def _pip(found: _Collector) -> None:
    parser = configparser.RawConfigParser(strict=False)
    paths = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", *_config_files("pip/pip.conf")]
    if os.environ.get("PIP_CONFIG_FILE") != os.devnull:
        for path in (*paths, Path(sys.prefix, "pip.conf"), *_named("PIP_CONFIG_FILE")):
            _parsed(path, parser.read_string)
    settings = {
        key.replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for key, value in parser.items(section)
    }
    found.trust(settings.get("cert"))
    if lines := found.assignments(settings, _PIP_KEYS):
        found.add_file("pip.conf", ["[global]", *lines], "PIP_CONFIG_FILE")


def _uv(found: _Collector) -> None:
    def written(key: str, value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(filter(None, (written(key, each) for each in value)))}]"
        if isinstance(value, dict):
            parts = (f"{name} = {written(name, value[name])}" for name in value)
            return f"{{{', '.join(parts)}}}" if _URL.search(value.get("url", "")) else ""
        if isinstance(value, str) and not (value := found.kept(key, value)):
            return ""
        return json.dumps(value, ensure_ascii=False)

    settings: dict[str, Any] = {}
    for path in _named("UV_CONFIG_FILE") or _config_files("uv/uv.toml"):
        settings |= _parsed(path, tomllib.loads)
    settings |= {f"pip.{key}": value for key, value in settings.get("pip", {}).items()}
    keys = [key for key in settings if re.fullmatch(rf"(pip\.)?({_UV_KEYS})", key)]
    lines = [f"{key} = {text}" for key in keys if (text := written(key, settings[key]))]
    # With UV_CONFIG_FILE, uv would ignore the settings of the task's own project.
    found.add_file("config/uv/uv.toml", lines, "XDG_CONFIG_DIRS", "config")


def _poetry(found: _Collector) -> None:
    for folder in _named("POETRY_CONFIG_DIR") or _config_files("pypoetry")[::-1]:
        for file in ("config.toml", "auth.toml"):
            settings = _parsed(folder / file, tomllib.loads)
            for source in settings.get("certificates", {}).values():
                found.trust(str(source.get("cert", "")))
            for table in ("repositories", "http-basic"):
                for source, values in settings.get(table, {}).items():
                    for key, value in values.items():
                        name = re.sub(r"\W", "_", f"poetry_{table}_{source}_{key}").upper()
                        found.add_variable(name, str(value))


def _npm(found: _Collector) -> None:
    node = shutil.which("node")
    shared = [
        Path("/etc/npmrc"),
        *([Path(node).resolve().parents[1] / "etc/npmrc"] if node else []),
    ]
    paths = [
        *(_named("npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG") or shared),
        *_config_files("pnpm/rc"),
        *(_named("npm_config_userconfig", "NPM_CONFIG_USERCONFIG") or [Path.home() / ".npmrc"]),
    ]
    settings = {}
    for key, value in (pair for path in paths for pair in _pairs(path)):
        settings[key] = value
        if key == "cafile":
            found.trust(value)
        elif key in ("ca", "ca[]"):
            found.certificates += _CERTIFICATE.findall(value.replace("\\n", "\n"))
    # pnpm and Yarn 1 read this file too. A task's own .npmrc overrides it.
    found.add_file("npmrc", found.assignments(settings, _NPM_KEYS), "NPM_CONFIG_USERCONFIG")


def _yarn(found: _Collector) -> None:
    first = dict(_pairs(Path.home() / ".yarnrc"))
    later = _parsed(Path.home() / ".yarnrc.yml", yaml.safe_load)
    for path in (first.get("cafile"), later.get("httpsCaFilePath"), later.get("caFilePath")):
        found.trust(path)
    for key, value in (first | later).items():
        if re.fullmatch(_YARN_KEYS, words := re.sub("(?=[A-Z])", "-", key).lower()):
            text = _expanded(value) if isinstance(value, str) else json.dumps(value)
            found.add_variable("YARN_" + words.upper().replace("-", "_"), text)


def _curl(found: _Collector) -> None:
    settings = dict(_pairs((_named("CURL_HOME") or [Path.home()])[0] / ".curlrc"))
    found.trust(settings.get("cacert"))
    if "proxy" in settings and "proxy-user" in settings:
        scheme, _, place = settings["proxy"].rpartition("://")
        settings["proxy"] = f"{scheme or 'http'}://{settings['proxy-user']}@{place}"
    found.add_file("curl/.curlrc", found.assignments(settings, "(no)?proxy"), "CURL_HOME", "curl")


def _git(found: _Collector) -> None:
    if not shutil.which("git"):
        return
    command = ["git", "config", "--null", "--get-regexp", _GIT_KEYS]
    printed = subprocess.run(command, cwd="/", capture_output=True, text=True).stdout
    lines = []
    for entry in filter(None, printed.split("\0")):
        key, _, value = entry.partition("\n")
        section, *middle, name = key.split(".")
        if name == "sslcainfo":
            found.trust(value)
        else:
            address = f" {json.dumps(found.kept('url', '.'.join(middle)))}" if middle else ""
            lines += [f"[{section}{address}]", f"{name} = {json.dumps(found.kept(name, value))}"]
    found.add_file("gitconfig", lines, "GIT_CONFIG_SYSTEM")


def _apt(found: _Collector) -> None:
    """It reads the proxy's variables, but none for certificates."""
    lines = [f'Acquire::https::CaInfo "{found.folder}/certificates.pem";']
    found.add_file("apt.conf", lines, "APT_CONFIG")


def _netrc(found: _Collector) -> None:
    """Only for the hosts that other settings name: tools for models keep their keys here too."""
    try:
        machines = netrc.netrc((_named("NETRC") or [Path.home() / ".netrc"])[0]).hosts
    except (OSError, netrc.NetrcParseError):  # pip and curl pass over such a file as well.
        return
    lines = []
    for host in sorted(found.hosts & machines.keys()):
        user, _, password = machines[host]
        if found.kept("password", f"{user}:{password}"):
            lines.append(f"machine {host} login {user} password {password}")
    found.add_file("netrc", lines, "NETRC")


def _certificates(found: _Collector) -> None:
    """One bundle with all that any tool here trusts, and no private key."""
    system = ssl.get_default_verify_paths().openssl_cafile
    named = _named(*CERTIFICATE_VARIABLES, "npm_config_cafile", "NPM_CONFIG_CAFILE")
    for path in dict.fromkeys([*named, Path(system), Path(_DEBIANS_BUNDLE), Path(certifi.where())]):
        found.trust(path)
    for variable in CERTIFICATE_VARIABLES:
        found.add_file("certificates.pem", list(dict.fromkeys(found.certificates)), variable)

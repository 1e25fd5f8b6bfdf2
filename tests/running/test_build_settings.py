"""What a build gets of this machine's settings, as the real tools then read it."""

import base64
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from heldout.faults import Refused
from heldout.running.host.build_settings import build_settings

CERTIFICATE = "-----BEGIN CERTIFICATE-----\nbWFkZSB1cA==\n-----END CERTIFICATE-----"
LOGINS = [f"made-up-{tool}-login" for tool in "proxy pip uv poetry npm yarn git netrc".split()]
FILES = {
    "company.pem": f"{CERTIFICATE}\n-----BEGIN PRIVATE KEY-----\nunwanted\n",
    ".config/pip/pip.conf": "\ufeff[global]\r\ncert = ~/company.pem\r\ncache-dir = /unwanted\r\n"
    "index_url = https://ann:made-up-pip-login@pypi.example/simple\r\n"
    "extra-index-url =\r\n  file:///unwanted\r\n  https://more.example/simple\r\n",
    ".config/uv/uv.toml": 'cache-dir = "/unwanted"\n[[index]]\nurl = "/unwanted"\n'
    '[[index]]\nurl = "https://ann:made-up-uv-login@uv.example"\ndefault = true\n',
    ".config/pypoetry/auth.toml": '[pypi-token]\npypi = "unwanted"\n'
    '[http-basic.our-index]\nusername = "ann"\npassword = "made-up-poetry-login"\n',
    ".npmrc": "@ours:registry=https://npm.example/\nprefix=/unwanted\n"
    "//npm.example/:_authToken=${NPM_TOKEN}\n",
    ".yarnrc.yml": "npmAuthToken: made-up-yarn-login\ncacheFolder: /unwanted\n",
    ".gitconfig": '[user]\nname = unwanted\n[url "https://made-up-git-login@git.example/"]\n'
    "insteadOf = git@git.example:\n",
    ".netrc": "machine more.example login ann password made-up-netrc-login\n"
    "machine models.example login ann password unwanted\n",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in os.environ.keys() - {"PATH"}:
        monkeypatch.delenv(name)
    variables = {
        "HOME": str(tmp_path),
        "HTTPS_PROXY": "http://ann:made-up-proxy-login@proxy.example:3128",
        "NPM_TOKEN": "made-up-npm-login",
        **dict.fromkeys(["OPENAI_API_KEY", "UV_PUBLISH_TOKEN", "PIP_FIND_LINKS"], "/unwanted"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def all_of(settings):
    return str(settings.variables) + b"".join(settings.files.values()).decode()


def test_a_build_gets_indexes_logins_and_certificates_and_nothing_else(home):
    settings = build_settings(str(home / "given"))
    for path, content in settings.files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)

    def printed(*command):
        variables = settings.variables | {"PATH": os.environ["PATH"], "HOME": str(home / "given")}
        return subprocess.check_output(command, env=variables, text=True, cwd="/").strip()

    assert "unwanted" not in all_of(settings)
    assert [login for login in LOGINS if login not in all_of(settings)] == []
    header = base64.b64encode(b"ann:made-up-pip-login").decode()
    assert {*LOGINS, header} <= set(settings.secrets())
    assert "ann" not in settings.secrets()
    assert CERTIFICATE in Path(settings.variables["SSL_CERT_FILE"]).read_text()
    assert "url='https://more.example/simple'" in printed(sys.executable, "-mpip", "config", "list")
    assert printed("git", "ls-remote", "--get-url", "git@git.example:a").endswith("@git.example/a")
    if shutil.which("npm"):
        assert printed("npm", "config", "get", "@ours:registry") == "https://npm.example/"
    assert tomllib.loads((home / "given/config/uv/uv.toml").read_text()) == {
        "index": [{"url": "https://ann:made-up-uv-login@uv.example", "default": True}]
    }


def test_without_logins_the_addresses_stay(home):
    given = all_of(build_settings(with_logins=False))
    assert "made-up" not in given
    assert "https://pypi.example/simple" in given


def test_a_broken_file_is_named_and_not_quoted(home):
    (home / ".config/pip/pip.conf").write_text("index-url = https://ann:made-up@pypi.example\n")
    with pytest.raises(Refused, match=r"pip\.conf is not valid") as refusal:
        build_settings()
    assert "made-up" not in str(refusal.value)

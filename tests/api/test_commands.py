import os
import zipfile

import pytest
from click.testing import CliRunner
from django.contrib.auth.models import User
from django.utils import timezone

from heldout.cli import heldout
from heldout.faults import Refused
from heldout.formats.packing import packed
from runs.access.tokens import Unauthenticated, authenticate
from runs.models import Grant, ProfileStanding, Token
from tests.factories import make_suite, make_user


def run(*arguments):
    return CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False)


def test_a_token_is_created_and_revoked(version):
    make_suite("other")
    made = run("token", "create", "bot", "--suite", "demo", "--suite", "other", "--trusted")
    assert (made.exit_code, made.stderr) == (0, "")
    token = authenticate(made.stdout.removesuffix("\n"))
    assert (token.user.username, token.suites.count()) == ("bot", 2)
    assert (token.expires_at - timezone.now()).days == 364
    assert Grant.objects.filter(trusted=True).count() == 2
    assert run("token", "revoke", "heldout_").exit_code == 1
    assert "is now revoked" in run("token", "revoke", made.stdout[:14]).stdout
    assert "already revoked" in run("token", "revoke", made.stdout.strip()).stdout
    with pytest.raises(Unauthenticated):
        authenticate(made.stdout.strip())


def test_a_token_for_someones_account_comes_with_a_warning(version):
    make_user("sam")
    assert "signed up" in run("token", "create", "Sam", "--suite", "demo").stderr


@pytest.mark.parametrize(("user", "slug"), [("bot", "none"), ("two words", "demo")])
def test_a_refused_token_leaves_nothing(version, user, slug):
    refused = run("token", "create", user, "--suite", "demo", "--suite", slug)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert not User.objects.exists()
    assert not Token.objects.exists()


def test_imported_profiles_get_their_owner(version, tmp_path):
    file = tmp_path / "profiles.toml"
    file.write_text(
        "".join(f'[[profiles]]\nid = "{id}"\nmodel = "Model {id}"\n' for id in ("alpha", "beta"))
    )
    assert "no user 'sam'" in run("profile", "import", file, "--owner", "sam").stderr
    sam = make_user("sam")
    assert run("profile", "import", file, "--owner", "sam").exit_code == 0
    assert ProfileStanding.objects.filter(owner=sam).count() == 2


def test_the_same_folder_packs_to_the_same_bytes(tmp_path):
    names = ["b.json", "a/z.json", ".results.json", ".git/config"]
    archives = []
    for place, order in enumerate([names, names[::-1]]):
        folder = tmp_path / str(place) / "job"
        for name in order:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(name)
            (folder / name).chmod(0o700 if place else 0o644)
            os.utime(folder / name, (place * 10**9,) * 2)
        (folder / "link").symlink_to(folder / "b.json")
        (folder / "loop").symlink_to(folder)
        with packed(folder / "a" / "..") as file, zipfile.ZipFile(file) as archive:
            assert file.name == "job"
            assert archive.namelist() == ["job/.results.json", "job/a/z.json", "job/b.json"]
            assert archive.read("job/a/z.json") == b"a/z.json"
            archives.append(file.read_bytes())
        assert not file.exists()
    assert archives[0] == archives[1]


@pytest.mark.parametrize(("name", "words"), [(".", "holds no files"), ("gone", "cannot be read")])
def test_what_cannot_be_packed(tmp_path, name, words):
    with pytest.raises(Refused, match=words), packed(tmp_path / name):
        pass

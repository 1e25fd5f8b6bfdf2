"""The example boards that `heldout demo` serves."""

from heldout.formats.options import Options
from heldout.suites.folder import read_manifest
from heldout.suites.manifest import load_manifest
from heldout.suites.model_cards import load_models
from heldout.suites.profiles import load_profiles
from leaderboard.web.paths import RESOURCES
from runs.model_cards import set_models
from runs.profiles.registry import register_profiles
from runs.suites.importing import import_manifest
from runs.uploads.direct import ingest_file


def load_examples() -> None:
    """Publish the examples that have a table of attempts. Doing so again changes nothing."""
    # The real results come first, since the home page lists the oldest board first.
    for name in ("stripe-api-integration", "made-up-helpdesk"):
        attempts = RESOURCES / "examples" / name / "attempts.csv"
        manifest = load_manifest(attempts.with_name("suite.toml").read_bytes())
        import_manifest(manifest)
        register_profiles(load_profiles(attempts.with_name("profiles.toml").read_bytes()))
        if (models := attempts.with_name("models.toml")).exists():
            set_models(list(load_models(models.read_bytes()).values()))
        ingest_file(attempts, manifest.slug, Options(), label=manifest.version, reported=True)


def load_second_suite() -> None:
    """More results of the made-up models, which give the home page its overview."""
    folder = RESOURCES / "examples" / "made-up-helpdesk"
    manifest = load_manifest((folder / "travel.toml").read_bytes())
    import_manifest(manifest)
    ingest_file(folder / "travel.csv", manifest.slug, Options(), reported=True)


def load_example_run() -> str:
    """Publish the saved logs of a scripted `heldout run`, which hold traces. Returns the slug."""
    suite = RESOURCES / "examples" / "crm-replica"
    manifest = read_manifest(suite)
    import_manifest(manifest)
    register_profiles(load_profiles((suite / "scripted.toml").read_bytes()))
    ingest_file(RESOURCES / "examples" / "crm-replica-run" / "logs", manifest.slug, Options())
    return manifest.slug

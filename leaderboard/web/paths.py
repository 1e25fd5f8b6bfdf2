"""The bundled files and the data folder. Free of Django, since commands need these first."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_KEY_FILE = "secret-key"

# Holds templates, static files, examples and docs: in a wheel's package, or atop a checkout.
RESOURCES = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def data_folder() -> Path:
    return Path(os.environ.get("HELDOUT_DATA") or "heldout-data").expanduser().resolve()


def sqlite_file() -> Path:
    return data_folder() / "heldout.sqlite3"


def stored_secret_key(folder: Path) -> str:
    """For a site whose owner has not set one."""
    path = folder / _KEY_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            # A link appears whole or not at all, so processes that start together agree.
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def discard_unused_folder(folder: Path) -> None:
    """Removes a new data folder, unless it has come to hold more than its key."""
    with contextlib.suppress(OSError):
        if all(path.name == _KEY_FILE for path in folder.iterdir()):
            (folder / _KEY_FILE).unlink(missing_ok=True)
            folder.rmdir()

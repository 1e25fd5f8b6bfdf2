"""What a bubblewrap sandbox shows of this machine: system programs, Python and Node, read-only."""

import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import heldout
from heldout.running.host.build_cache import cache_folder
from heldout.running.sandboxes.config import TOOLS, SandboxConfig

# A virtual environment, whose bin folder also holds Node and the harness.
TOOLS_FOLDER = Path(TOOLS)
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# The rest of /etc can hold passwords, such as those of package indexes.
SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "os-release", "mime.types", "protocols", "services"),
    *("fonts", "chromium", "chromium.d", "java-*", "ssl/certs", "ssl/openssl.cnf"),
)
SYSTEM_LIBRARIES = (Path("/usr/lib"), Path("/usr/local/lib"))
NEVER_SHOWN = ("/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/etc")
# The second holds the example suites, with their graders and solutions.
OWN_PACKAGES = ("heldout", "leaderboard")


@dataclass
class HostFiles:
    """Each by its path in the sandbox."""

    binds: dict[Path, Path] = field(default_factory=dict)
    links: dict[Path, Path] = field(default_factory=dict)
    # What is hidden inside the binds, and whether it is a folder.
    covers: dict[Path, bool] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)


def installed_parts(program: Path) -> list[Path]:
    """What a program needs in order to run, without the rest of the folder that it is in."""
    for folder in reversed(program.parents):
        if folder.name == "node_modules":
            return [folder]
    if program.with_name("resources.pak").exists():  # Chrome, as it is installed under /opt.
        return [program.parent]
    prefix = program.parent.parent
    if (prefix / "pyvenv.cfg").is_file():  # As pipx and uv install a program.
        return [prefix, *runtime_parts((prefix / "bin/python").resolve())]
    return [program]


def runtime_parts(program: Path) -> list[Path]:
    """An interpreter, and the libraries beside it."""
    libraries = (program.parent.parent / name for name in ("lib", "lib64"))
    return [program, *(folder for folder in libraries if folder.is_dir())]


def package_folders() -> list[Path]:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    folders = (Path(folder).resolve() for folder in [*user, *site.getsitepackages()])
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def private_paths(config: SandboxConfig, sources: list[Path]) -> Iterator[Path]:
    yield from map(Path, NEVER_SHOWN)
    yield from (Path.home(), cache_folder())
    # Inspect reads keys from the nearest of these.
    yield from (folder / ".env" for folder in (Path.cwd(), *Path.cwd().parents))
    for path in config.hidden:
        yield path
        # A repository's history holds the suite too.
        yield from (folder / ".git" for folder in path.resolve().parents)
    checkout = Path(heldout.__file__).resolve().parent.parent
    if checkout not in package_folders():
        yield checkout
    if config.build.is_own:
        # A library's fixed version may be among them.
        yield from package_folders()
        for folder in (*runtime_parts(Path(sys.executable).resolve()), *SYSTEM_LIBRARIES):
            yield from folder.glob("python3*/*-packages")
    for source in sources:
        for within in ("", "python3*/*-packages/", "lib/python3*/*-packages/"):
            for name in OWN_PACKAGES:
                yield from source.glob(within + name)
    for name in OWN_PACKAGES:
        yield from Path("/usr/local/lib").glob(f"python3*/*-packages/{name}")


def node_on_path() -> Path | None:
    return _real_node(node) if (node := shutil.which("node")) else None


@cache
def _real_node(on_path: str) -> Path:
    """What is on PATH may be a version manager's script."""
    asked = subprocess.run([on_path, "-p", "process.execPath"], capture_output=True, text=True)
    return Path(on_path if asked.returncode else asked.stdout.strip()).resolve()


def system_links() -> dict[Path, Path]:
    return {path: path.readlink() for path in map(Path, SYSTEM) if path.is_symlink()}


def host_files(config: SandboxConfig) -> HostFiles:
    python, is_own = Path(sys.executable).resolve(), config.build.is_own
    links = dict.fromkeys(
        (TOOLS_FOLDER / name for name in ("bin/python3", "bin/python", "run")), python
    )
    parts, programs = runtime_parts(python), config.mounted
    if node := node_on_path():
        links[TOOLS_FOLDER / "bin/node"] = node
        parts += runtime_parts(node)
        beside = (node.with_name(name) for name in ("npm", "npx", "corepack"))
        programs += [program for program in beside if is_own and program.exists()]
    for program in programs:
        links.setdefault(TOOLS_FOLDER / "bin" / program.name, program.resolve())
        parts += installed_parts(program.resolve())

    binds = {path: path for path in map(Path, SYSTEM) if path.exists() and not path.is_symlink()}
    for pattern in SYSTEM_SETTINGS:
        binds |= {path: path.resolve() for path in Path("/etc").glob(pattern) if path.exists()}
    # A build lays its own files over /usr/local, and a bind there would hide them.
    binds |= {part: part.resolve() for part in parts if not (is_own and part.parts[1] == "usr")}
    folders = [] if is_own else package_folders()
    packages = {TOOLS_FOLDER / f"packages/{n}": folder for n, folder in enumerate(folders)}
    binds |= packages

    private = {path.resolve() for path in private_paths(config, list(binds.values()))}
    covers = {
        inside / path.relative_to(source): path.is_dir()
        for inside, source in binds.items()
        for path in private
        if path.is_relative_to(source) and path.exists()
    }
    # What is inside a covered folder needs no cover, unless it was mounted again there.
    covers = {path: folder for path, folder in covers.items() if _shows(path, binds, covers)}
    own_packages = sysconfig.get_path("purelib", "venv", {"base": TOOLS})
    texts = {
        f"{TOOLS}/pyvenv.cfg": f"home = {python.parent}\ninclude-system-site-packages = false\n",
        f"{own_packages}/packages.pth": "".join(f"{path}\n" for path in packages),
    }
    return HostFiles(binds, links, covers, texts)


def _shows(path: Path, binds: dict[Path, Path], covers: dict[Path, bool]) -> bool:
    if path in binds:
        return True
    nearest = next(folder for folder in path.parents if folder in binds or folder in covers)
    return nearest not in covers

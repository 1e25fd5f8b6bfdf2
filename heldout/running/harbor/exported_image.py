"""The environment/ of an exported task: a Dockerfile that builds what Heldout's sandboxes have."""

import re
import shutil
import tarfile
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

from heldout.running.environments.workspace import Files
from heldout.running.host.build_settings import FOLDER
from heldout.running.host.docker_cli import DEFAULT_IMAGE
from heldout.running.sandboxes.config import AGENT_ID
from heldout.running.sandboxes.docker.images import NOTES, SETUP
from heldout.suites.environment import script_text
from heldout.suites.folder import RunnableTask, files_in
from heldout.suites.harbor_task import COMPOSE

SCRIPT = Path(__file__).with_name("exported_script.py")
# Found before setup.sh runs, so that it is the system's own, and out of the agent's reach.
PYTHON = f"{NOTES}/python -IS"
_OWN = ".heldout"
_MODULES = re.compile(r"(?m)(?:^\s*(?:import|from)|\bpython[\d.]* +-m) +(\w+)|\b(pytest)\b")
_APT = "apt-get update && apt-get install -y --no-install-recommends"
# Harbor runs each command through bash, and some as root, who must not get the agent's PATH.
_VARIABLES = f"""\
unset BASH_ENV
if [ "$(id -u)" = {AGENT_ID} ]; then
    export HOME=/home/agent
    while IFS= read -r line; do [ -z "$line" ] || export "$line"; done <{NOTES}/variables
fi
"""


def write_environment(task: RunnableTask, folder: Path, scratch: Path) -> None:
    environment = task.environment
    inputs, rest = Files.of(environment.files, environment.whole_history).split(environment)
    if environment.dockerfile and environment.reads_workspace:
        # Its own COPY lines find them here. Harbor would take two of them for the task's.
        inputs.write(folder)
        for name in ("Dockerfile", COMPOSE):
            (folder / name).unlink(missing_ok=True)
        if (folder / ".dockerignore").is_file():
            ignored = script_text(folder / ".dockerignore")
            (folder / ".dockerignore").unlink()
            (folder / ".dockerignore").write_text(f"{ignored}\n!{_OWN}/**\n")
    (own := folder / _OWN).mkdir(parents=True)
    # As archives, which keep their modes, links and git history in a repository of tasks too.
    for name, files, owner in (("inputs", inputs, 0), ("rest", rest, AGENT_ID)):
        if files.entries:
            with tarfile.open(own / f"{name}.tar", "w", format=tarfile.GNU_FORMAT) as archive:
                archive.add(files.write(scratch / name), ".", filter=partial(_owned_by, owner))
    for part in ("setup", "notes"):
        (own / part).mkdir()
    shutil.copyfile(SETUP, own / "setup" / SETUP.name)
    shutil.copyfile(SCRIPT, own / "notes/task.py")
    (own / "notes/variables.sh").write_text(_VARIABLES)
    for script, name in (
        (environment.setup, "setup/setup.sh"),
        (environment.start, "notes/start.sh"),
    ):
        if script:
            (own / name).write_text(script_text(script), "utf-8", "surrogateescape")
    (folder / "Dockerfile").write_text(
        "\n".join([*_lines(task, own), ""]), "utf-8", "surrogateescape"
    )


def _owned_by(owner: int, entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = owner, owner, "", ""
    entry.mode |= 0o755 if entry.name == "." else 0
    return entry


def _lines(task: RunnableTask, own: Path) -> Iterator[str]:
    environment = task.environment
    if environment.dockerfile:
        yield script_text(environment.dockerfile).rstrip() + "\n"
    else:
        yield f"FROM {environment.image or DEFAULT_IMAGE}"
    yield "USER root"
    yield f"RUN command -v python3 || ({_APT} python3) || apk add python3 bash"
    yield f'RUN mkdir -p {NOTES} && ln -s "$(readlink -f "$(command -v python3)")" {NOTES}/python'
    if not environment.has_image:
        yield from _from_this_machine(task)
    if (own / "inputs.tar").exists():
        yield f"ADD {_OWN}/inputs.tar /workspace/"
    yield f"COPY {_OWN}/setup/ /run/heldout-setup/"
    yield f"""RUN mkdir -p {FOLDER} && echo 'exec "$@"' >{FOLDER}/with-variables \\"""
    yield f"    && sh /run/heldout-setup/{SETUP.name} && rm -r /run/heldout-setup {FOLDER}"
    if (own / "rest.tar").exists():
        yield f"ADD {_OWN}/rest.tar /workspace/"
    yield f"COPY {_OWN}/notes/ {NOTES}/"
    yield "# The verifier puts back the test runner's files from this copy."
    yield f"RUN chmod -R a+rX {NOTES} && cp -a /workspace {NOTES}/start && chown -R 0:0 {NOTES} \\"
    yield f"    && mkdir -p /etc/profile.d && cp {NOTES}/variables.sh /etc/profile.d/heldout.sh"
    yield f"ENV BASH_ENV={NOTES}/variables.sh"
    yield "WORKDIR /workspace"
    yield "ENTRYPOINT []"


def _from_this_machine(task: RunnableTask) -> Iterator[str]:
    """With no image, a task uses what is installed here. This is the part that its files name."""
    assert task.folder
    scripts = (task.environment.setup, task.environment.start)
    files = [*files_in(task.folder, without=(".git", "node_modules")), *filter(None, scripts)]
    code = [file for file in files if file.is_file() and file.suffix in (".py", ".sh")]
    shell = "\n".join(script_text(file) for file in code if file.suffix == ".sh")
    if re.search(r"(?m)^[^#\n]*\b(?:node|npm|npx)\b", shell):
        yield f"RUN command -v npm || ({_APT} nodejs npm)"
    if task.environment.is_own:
        return
    named = {
        found[1] or found[2] for file in code for found in _MODULES.finditer(script_text(file))
    }
    named -= {part for file in files for part in (file.stem, file.parent.name)}
    installed = metadata.packages_distributions()
    if packages := sorted({each for module in named for each in installed.get(module, ())}):
        pins = " ".join(f"{name}=={metadata.version(name)}" for name in packages)
        yield f"RUN python3 -m pip install --no-cache-dir {pins}"

"""Puts a context in the sandbox, and where a harness looks for its user's own."""

from heldout.running.harnesses.context import CONTEXT, Context
from heldout.running.harnesses.harness import HarnessCrashed
from heldout.running.sandboxes import run_in_sandbox

_UNPACK = 'mkdir -p "$1" && tar -xm --no-same-owner -f - -C "$1"'
# Of two skills with one name a harness takes only one, so the context's gets another name.
_LINK = """
file=$1; shift; mkdir -p "$own/skills"; cat >>"$own/$file"
for skill; do
    name=${skill##*/}; taken=
    for other in "$own/skills/$name" .*/skills/"$name" .*/skill/"$name"; do
        case $other in ./*|../*) ;; *) [ ! -e "$other" ] || taken=yes ;; esac
    done
    [ "$taken" ] || { ln -s "$skill" "$own/skills/$name"; continue; }
    copy=$own/skills/$name-context; cp -R "$skill" "$copy"
    sed "1,/^name:/s/^name:.*/name: $name-context/" "$skill/SKILL.md" >"$copy/SKILL.md"
done
"""


async def copy_context(context: Context) -> None:
    await _run(["sh", "-c", _UNPACK, "-", CONTEXT], context.archive)


async def link_context(context: Context, folder: str, file: str) -> None:
    """`folder` may use the sandbox's variables. What the task has put there stays."""
    skills = [f"{CONTEXT}/{skill.path.removesuffix('/SKILL.md')}" for skill in context.skills]
    command = ["sh", "-ec", f'own="{folder}"{_LINK}', "-", file, *skills]
    await _run(command, f"\n{context.instructions(file)}\n".encode())


async def _run(command: list[str], given: bytes) -> None:
    if not (result := await run_in_sandbox(command, input=given)).success:
        raise HarnessCrashed(f"The context could not be put in place. {result.stderr[-1000:]}")

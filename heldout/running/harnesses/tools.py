"""The tools of `react` that work in the sandbox.

Inspect's own editor and browser first install a 15 MB server in each sandbox, and its browser
needs a special image. These need only what is already there.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Literal

from inspect_ai.tool import Tool, ToolDef, ToolError
from inspect_ai.util import SandboxTimeoutError, sandbox

from heldout.running.harnesses.harness import HarnessCrashed
from heldout.running.sandboxes import own_python, run_in_sandbox
from heldout.running.sandboxes.sandbox_commands import own_config

COMMAND_SECONDS = 300
BROWSER_SECONDS = 120
_BASH_OR_SH = 'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"'


def terminal_tool(variables: Mapping[str, str]) -> Tool:
    async def terminal(command: str) -> str:
        """Run a bash command in the workspace. Each call starts a new shell.

        Args:
            command: The command. Put & after a server to leave it running.
        """
        # An image may have no bash.
        is_image = (config := own_config()) and config.build.image
        shell = ["sh", "-c", _BASH_OR_SH] if is_image else ["bash", "-c"]
        try:
            result = await run_in_sandbox(
                [*shell, command], variables=variables, timeout=COMMAND_SECONDS
            )
        except SandboxTimeoutError as error:
            printed = (error.truncated_output or "")[-4000:]
            raise ToolError(f"{printed}\nStopped after {COMMAND_SECONDS} seconds.") from None
        except OSError as error:
            raise ToolError(f"Could not run the command: {error}") from None
        ending = f"\nExit code {result.returncode}" if result.returncode else ""
        return result.stdout + result.stderr + ending

    return ToolDef(terminal, name="terminal").as_tool()


def editor_tool() -> Tool:
    async def editor(
        action: Literal["view", "write", "replace"], path: str, text: str = "", old: str = ""
    ) -> str:
        """View a text file, write one whole, or replace a passage in one.

        Args:
            action: What to do.
            path: The file, relative to the workspace.
            text: The file's content for write, or the new passage for replace.
            old: For replace, the passage to take out. It must occur exactly once.
        """
        try:
            if action == "view":
                return await sandbox().read_file(path)
            if action == "replace":
                content = await sandbox().read_file(path)
                if not old or content.count(old) != 1:
                    times = content.count(old) if old else 0
                    raise ToolError(f"The old passage occurs {times} times in {path}, not once.")
                text = content.replace(old, text)
            await sandbox().write_file(path, text)
        except (OSError, UnicodeError) as error:
            raise ToolError(f"Could not {action} {path}: {error}") from None
        return f"Saved {path}."

    return ToolDef(editor, name="editor").as_tool()


async def browse(action: str, url: str = "", element: str = "", text: str = "") -> str:
    """One action of the browser tool. Gives the page as text, or raises Inspect's `ToolError`."""
    script = Path(__file__).with_name("browser_script.py").read_text("utf-8")
    request = {"action": action, "url": url, "element": element, "text": text}
    # The script goes as an argument, so that no file of the agent's can stand in for it.
    result = await run_in_sandbox(
        [own_python(), "-ISc", script, own_python()],
        input=json.dumps(request),
        timeout=BROWSER_SECONDS,
    )
    match json.loads(result.stdout) if result.success else None:
        case {"page": str(page)}:
            return page
        case {"error": str(error)}:
            raise ToolError(error)
    raise HarnessCrashed(f"The browser did not start.\n{result.stderr[-2000:]}")


def browser_tool(variables: Mapping[str, str]) -> Tool:
    async def browser(
        action: Literal["open", "click", "type", "read", "back"],
        url: str = "",
        element: str = "",
        text: str = "",
    ) -> str:
        """Use a web browser. Each action returns the page's text and its numbered controls.

        Args:
            action: What to do.
            url: For open. It may start with a variable of the terminal, such as $SHOP_URL.
            element: For click and type, a control's number or a CSS selector.
            text: For type, what the field should hold, or the option to choose in a list.
        """
        return await browse(action, Template(url).safe_substitute(variables), element, text)

    return ToolDef(browser, name="browser").as_tool()

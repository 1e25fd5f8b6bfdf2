"""Writes small suites, and reads what `heldout run` made of them."""

import json
import textwrap

HEADER = 'slug = "small"\ntitle = "Small"\n'
SCRIPTS = "from heldout.running.scripted import Call\n"
RUN = ("run", "small", "--profiles", "profiles.toml", "--out", "out")
# A sandbox sees the plugins that these tests have installed, and loading them takes a second.
_PLUGINS = ("anyio", "django", "hypothesispytest", "schemathesis", "xdist", "xdist.looponfail")
RUN_PYTEST = " ".join(["python3 -m pytest", *(f"-p no:{name}" for name in _PLUGINS)])


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def task(key, more=""):
    return f'[[tasks]]\nkey = "{key}"\nprompt = "{key}"\n{more}\n'


def question(key, more=""):
    return task(key, f'answers = {{ right = 42 }}\nreference = "42"\n{more}')


def scripted(name, more="", *, script=None, harness="react"):
    tools = 'tools = ["terminal"]' if harness == "react" else ""
    return (
        f'[[profiles]]\nid = "{name}"\nmodel = "scripted-1"\nprovider = "scripted"\n'
        f'harness = "{harness}"\n{tools}\n'
        f'settings.script = "scripted.py:{script or name}"\n{more}\n'
    )


def rows(site, folder="out"):
    """As the site would get them."""
    return list(map(json.loads, site.run("convert", folder, check=True).stdout.splitlines()))


def samples(folder):
    """By profile or check, and task, through Inspect's own reader."""
    from concurrent.futures import ThreadPoolExecutor

    from inspect_ai.log import read_eval_log

    # In a thread, since Playwright may hold this one's event loop.
    with ThreadPoolExecutor(1) as thread:
        logs = list(thread.map(read_eval_log, sorted(folder.glob("*.eval"))))
    return {(log.eval.task, str(each.id)): each for log in logs for each in log.samples or ()}

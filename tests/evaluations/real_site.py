"""A suite of four questions, a model that costs a dollar a call, and runners of their own."""

from tests.fixtures.site import Site
from tests.running.small_suites import HEADER, write

KEYS = [f"planted-key-{n}" for n in range(4)]


def write_suite(folder, models):
    task = '[[tasks]]\nkey = "{0}"\nprompt = "{0}?"\nanswers = {{ right = 42 }}\nreference = "42"\n'
    price = '[[models]]\nmodel = "{}"\nprice = {{ input = 1000, output = 0 }}\n'
    files = {
        "small/suite.toml": HEADER + "".join(map(task.format, KEYS)),
        "small/models.toml": "".join(map(price.format, models)),
    }
    return write(folder, files) / "small"


def a_dollar_a_call(request, reply):
    return 1000, 1


class Machine(Site):
    """Has the suite's folder and the model's key, and no database."""

    def __init__(self, folder, url, token, model_server, models):
        folder.mkdir(exist_ok=True)
        write_suite(folder, models)
        super().__init__(folder, HELDOUT_TOKEN=token.strip(), NO_PROXY="*", **model_server.env)
        self.runner = ["runner", "small", "--url", url, "--out", "work", "--name", folder.name]
        self.runner += ["--models", "small/models.toml", "--parallel", 1]

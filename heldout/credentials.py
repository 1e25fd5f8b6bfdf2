"""Finds credentials: by the name that they stand under, by their shape, and inside URLs."""

import re
from collections.abc import Iterator
from typing import Any

MASK = "[redacted]"

# Whatever stands under one of these names is a credential.
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|secret|private|auth|subscription|account|licen[cs]e)_?keys?"
    r"|secrets?|pass(?:word|wd|phrase)s?|credentials?|authorization|bearer|cookies?"
    r"|(?:api|access|auth|refresh|session|bearer)_?tokens?|token)$"
)
# These are also ordinary settings, as in `cache_key` and `auth = "oauth"`, so the value decides.
_DOUBTFUL_NAME = re.compile(r"(?:^|_)(?:keys?|key_id|auth|pass|pwd|pat|sig|signature)$")
_MODELS_TOKEN = re.compile(
    r"(?:^|_)(?:[be]os|eot|pad|unk|sep|cls|mask|stop|start|end|special|image|per|max|min)_token$"
    r"|(?:^|_)cache_key$"
)
# Under a secret's name, these say what kind it is or where it is kept.
_DESCRIBING_NAME = re.compile(r"(?:^|_)(?:env|var|variable|type|file|path|name|title|description)$")
_STAND_IN = re.compile(
    r"(?:(?i:bearer|basic|token) )?(?:"
    r"(?:os\.environ/|env:)?[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|\$[A-Z_][A-Z0-9_]*|\$\(.*"
    r"|\$?\{.*\}|<.*>|(?i:none|empty|dummy|unused|not[-_ ]needed|true|false|auto)|)"
)

_SHAPES = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    # The look-ahead asks for a stretch that is no word, which `sk-learn-agent-v2` lacks.
    r"(?:sk|xai|pplx|nvapi|csk|glpat|tvly|xox[a-z]|xapp)-"
    r"(?=[\w-]{0,80}?(?=[a-z]{0,40}[A-Z0-9])[A-Za-z0-9]{12})[\w-]{16,}"
    r"|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|gsk|r8|npm|fw)_[A-Za-z0-9]{20,}"
    r"|github_pat_\w{20,}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|A[KS]IA[A-Z0-9]{16}"
    r"|eyJ[\w-]{8,500}\.eyJ[\w.-]{8,}"
    r"|(?i:bearer) (?=[\w.~+/-]{0,80}\d)[\w.~+/=-]{16,}"
    r"|hooks\.slack\.com/services/[\w/]+"
    r")|-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,20}-----|\Z)",
    re.ASCII,
)
_USER_INFO = re.compile(r"(?<=://)(?!git@)[^\s/?#\"']+(?=@)")
_IN_QUERY = re.compile(r"(?<=[?&#])([\w.-]{1,80})=([^\s&#\"']+)")
# As in `KEY=value`, `--key value`, `"key": "value"` and `Authorization: Basic value`.
_ASSIGNED = re.compile(
    r"(?<![\w-])(?=(--[\w-]{1,80}(?= )|[\w-]{1,80}(?=[\"']? ?[=:]))[\"']? ?[=: ] ?[\"']?"
    r"(?:(?i:bearer|basic|token) )?([^\s\"',;&]{1,500}))"
)


def mask_text(text: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def mask(value: Any) -> Any:
    """A copy of text, a list or a table, with MASK for each credential."""
    return _masked(value, "", "", [])


def places_of(value: object) -> list[str]:
    """Where the credentials are, such as `settings.model_args.api_key`."""
    found: list[str] = []
    _masked(value, "", "", found)
    return list(dict.fromkeys(found))


def _masked(value: object, name: str, place: str, found: list[str]) -> object:
    """`name` is the key or the flag that says what the value is."""
    if isinstance(value, dict):
        table = {}
        for key, item in value.items():
            shown = mask_text(key)
            inner = f"{place}.{shown}" if place else shown
            if shown != key:
                found.append(inner)
            inherits = _is_secret_name(name) and not _DESCRIBING_NAME.search(words_of(key))
            # As in {name = "Authorization", value = "..."}.
            own = str(value.get("name", key)) if key == "value" else key
            table[shown] = _masked(item, name if inherits else own, inner, found)
        return table
    if isinstance(value, list):
        flags = (each if str(each).startswith("--") else name for each in ["", *value])
        return [
            _masked(item, str(flag), place, found) for flag, item in zip(flags, value, strict=False)
        ]
    result = value
    if isinstance(value, str):
        result = MASK if _is_secret(name, value) else mask_text(value)
    elif type(value) is int and re.search(r"pass(word|wd)$", words_of(name)):
        result = MASK
    if isinstance(result, str) and result != value:
        found.append(place)
    return result


def words_of(name: str) -> str:
    """Makes `apiKey`, `--api-key` and `API_KEY` alike."""
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _is_secret_name(name: str) -> bool:
    words = words_of(name)
    return bool(_SECRET_NAME.search(words)) and not _MODELS_TOKEN.search(words)


def _is_secret(name: str, value: str) -> bool:
    if _STAND_IN.fullmatch(value) or value.startswith("--"):
        return False
    words = words_of(name)
    is_doubtful = _DOUBTFUL_NAME.search(words) and not _MODELS_TOKEN.search(words)
    return _is_secret_name(name) or bool(is_doubtful and _looks_random(value, 12))


def _looks_random(value: str, shortest: int) -> bool:
    stretches = re.findall(f"[A-Za-z0-9]{{{shortest},}}", value)
    return any(re.search(r"\d|[a-z][A-Z]{2}", each) for each in stretches)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span() for found in _SHAPES.finditer(text))
    for found in _USER_INFO.finditer(text):
        if not _STAND_IN.fullmatch(found[0].rpartition(":")[2] or found[0]):
            yield found.span()
    for found in _IN_QUERY.finditer(text):
        name = "api_key" if found[1].lower() in ("key", "sig") else found[1]
        # Under any name, since providers choose their own, such as `code`.
        if _is_secret(name, found[2]) or _looks_random(found[2], 16):
            yield found.span(2)
    for found in _ASSIGNED.finditer(text):
        name, value = found.groups()
        # Prose and code say "password: ask the user" and `token=token`. A shell line does not.
        is_shell = name.startswith("--") or (name.isupper() and text[found.end(1)] == "=")
        if _is_secret(name, value) and (is_shell or _looks_random(value, 6)):
            yield found.span(2)

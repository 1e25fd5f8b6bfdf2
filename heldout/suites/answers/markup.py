"""Turns a reply's LaTeX and Markdown into plain text, and keeps what they say of its answer.

Every pattern is bounded in length or in depth, so that hostile text takes linear time.
"""

import re
import unicodedata

# Round a boxed answer, and before bold text. A reply's own are removed.
BOX, END_BOX, BOLD = "\x01", "\x02", "\x03"

_SAME = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_SAME |= dict.fromkeys("‐‑−", "-") | dict.fromkeys("\u00a0\u2009\u202f\t", " ")
# İ is the one letter that grows longer in lower case, which would shift every position after it.
_SAME |= dict.fromkeys(f"{BOX}{END_BOX}{BOLD}`\r\u200b", "") | {"’": "'", "⁄": "/", "İ": "ı"}
_ODD = re.compile(f"[{re.escape(''.join(_SAME))}]")
# Another script's digit, a fraction in one character, or a raised power.
_ODD_DIGITS = re.compile(r"[^\D0-9]|[¼-¾⅐-⅞]|[⁻⁰¹²³⁴-⁹]+")

_COMMANDS = {"times": "×", "cdot": "×", "div": "÷", "pm": "±", "approx": "≈", "pi": "π"}
_COMMANDS |= {"ne": "≠", "neq": "≠", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "lt": "<"}
_COMMANDS |= {"gt": ">", "sqrt": "√", "quad": " ", "qquad": " ", "$": "$", "%": "%", "_": "_"}
_COMMANDS |= dict.fromkeys(("left", "right", "displaystyle", "!", "(", ")", "[", "]"), "")
_COMMANDS |= dict.fromkeys(",;: ", " ") | {"\\": "\n"}
_COMMAND = re.compile(r"\\([a-zA-Z]+|.)")
_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_BOXED = re.compile(rf"\\(?:boxed|fbox) ?{_GROUP}")
_STYLED = re.compile(rf"\\(text[a-z]{{0,6}}|math[a-z]{{2}}|mbox|boldsymbol|bm) ?{_GROUP}")
_FRACTION = re.compile(rf"\\[dtc]?frac ?(?:{_GROUP}|(\d)) ?(?:{_GROUP}|(\d))")
_BRACED = re.compile(r"([√^_]) ?\{([^{}]*)\}")
_SIMPLE = re.compile(r"-?[\w.,√]+")
_TAGGED = re.compile(r"<((?:final[_ ]?)?answer)>([^<]*)</\1>", re.I)
_STRONG = re.compile(r"\*\*(?<![\d)]\*\*)([^*\n]{1,200})\*\*")
_EMPHASIS = re.compile(r"([*_])(?<![\w*)].)(?=\S)([^*_\n]{1,200})(?<=\S)\1(?![\w(])")
_SIGN_BEFORE_BOLD = re.compile(rf"([-$€£¥]{{1,2}}){BOLD}")
_HTML_BOLD = re.compile(r"<(b|strong)>([^<]*)</\1>")
_CALCULATOR = re.compile(r"<<[^<>\n]*>>")
_SPACES = re.compile("  +")


def plain(text: str) -> str:
    """The reply without its reasoning block and its markup."""
    text = _ODD.sub(lambda found: _SAME[found[0]], text.rpartition("</think>")[2])
    if not text.isascii():
        text = _ODD_DIGITS.sub(_in_ascii, unicodedata.normalize("NFC", text))
    if "\\" in text or "{" in text:
        text = _without_latex(text)
    if "<" in text:
        text = _TAGGED.sub(rf"{BOX}\2{END_BOX}", _CALCULATOR.sub("", text))
        text = _HTML_BOLD.sub(rf"{BOLD}\2", text)
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(r"\2", _STRONG.sub(rf"{BOLD}\1", text))
    if BOLD in text:
        text = _SIGN_BEFORE_BOLD.sub(rf"{BOLD}\1", text)
    return (_SPACES.sub(" ", text) if "  " in text else text).strip()


def _in_ascii(found: re.Match[str]) -> str:
    if found[0].isdecimal():
        return str(int(found[0]))
    spelt = unicodedata.normalize("NFKC", found[0]).replace("⁄", "/").replace("−", "-")
    return f" {spelt}" if "/" in spelt else f"^{spelt}"


def _without_latex(text: str) -> str:
    text = text.replace("{,}", ",").replace("$$", " ")
    text = _BOXED.sub(rf"{BOX}\1{END_BOX}", text.replace("^\\circ", "°").replace("^{\\circ}", "°"))
    text = text.replace(f"{BOX}- ", f"{BOX}-")
    for _ in range(2):
        text = _STYLED.sub(lambda found: BOLD * ("b" in found[1][2:]) + found[2], text)
    text = _COMMAND.sub(lambda found: _COMMANDS.get(found[1], found[0]), text)
    text = _BRACED.sub(lambda found: found[1] + _bracketed(found[2]), text)
    return _FRACTION.sub(_with_slash, text).replace(" π", "π").replace(" √", "√")


def _with_slash(found: re.Match[str]) -> str:
    above, below = (_bracketed(found[part] or found[part + 1] or "") for part in (1, 3))
    after_whole = found.string[found.start() - 1 : found.start()].isdecimal()
    return f"{' ' * after_whole}{above}/{below}"


def _bracketed(part: str) -> str:
    return part.strip() if _SIMPLE.fullmatch(part.strip()) else f"({part})"

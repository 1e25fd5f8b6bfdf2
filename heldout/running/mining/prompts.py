"""A task's prompt: from its commits' messages or from a model, and what is wrong with it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, Model

from heldout.faults import first_of
from heldout.running.mining.change_parts import ChangeParts
from heldout.running.mining.repository import Change, Repository, added_lines

OPENING = "Make this change to the code in the workspace:"
FEWEST_WORDS = 8
# A shorter line of the fix, such as `return None`, gives nothing away.
_TELLING_LINE = 16
_SHOWN_PATCH = 30_000
_DRAFTING = """\
Write the bug report or feature request that this change to a repository answers, as a user who \
has not seen the change would write it. Say what happens now and what should happen, so fully that \
a programmer could satisfy the tests without seeing them. Do not say how to do it, do not quote \
the change, and do not mention the tests. Reply with the report alone."""

# In backticks, such a text is the subject of the change, unless it leads to one.
_REFERENCE = (
    r"(?:[\w.-]+/[\w.-]+)?(?<!`)(?:#|\bGH-)\d+|https?://\S+/(?:pull|issues|commit|-)/[^\s)>\]`]*\w"
    r"|(?<![`/])(?:https?://|\bwww\.)[^\s)>\]]*[^\s)>\].,;]"
)
_HASH = r"\b(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,64}\b|\b[0-9]{40}\b"
_POINTING = (
    r"(?:(?:fix(?:e[sd]|ing)?|(?:clos|resolv)(?:e[sd]?|ing)|refs?|references?|see(?: also)?"
    r"|related(?: to)?|in|follow[- ]?up(?: to| of)?"
    r"|from|per|for|by|of|issue|pr|pull request|commit|and)\b:? +)*"
)
_MENTION = r"(?<![\w`/.@])@[A-Za-z\d][A-Za-z\d-]*\b(?![/(._`])"
_ADDRESS = r"<?[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}>?"
_WHOLE_LINES = re.compile(
    r"""(?imx)^[ \t*-]*(?:
        Merged?[ ](?:pull[ ]request|(?:remote-tracking[ ])?branch|in|tag|PR|[0-9a-f]{7}).*
      | [\w-]+-(?:by|id|on|to|url|with):.* | cc:.* | (?:thanks|thank[ ]you|kudos|credits?)\b.*
      | \(cherry[ ]picked.* | This[ ]reverts[ ]commit.* | \#[ ]Conflicts:.* | \#\t.* | -{3,}
      | \W*Generated[ ](?:with|by)[ ].*
    )$"""
)
# What a branch's smaller commits say, which asks for nothing.
_HOUSEKEEPING = re.compile(
    r"(?i)\A.*\b(?:wip|fixup|pre-commit|lint\w*|prettier|typos?|change ?log|changeset|review\w*"
    r"|(?:add|fix|more|update)\w* (?:\w+ )?(?:tests?|docs|readme|ci|comments?|format\w*))\b.*\Z"
)
_NAME = re.compile(r"(?<![\w-])--[a-z][\w-]+|[A-Za-z_$][\w$]{2,}")
_TEXT = re.compile(r"""(["'`])((?:(?!\1)[^\\\n])*)\1""")
_COMMENT = re.compile(r"^(?:#|//|/\*|\*)")


@dataclass(frozen=True)
class Prompts:
    """For one change."""

    repository: Repository
    change: Change
    parts: ChangeParts

    @cached_property
    def fix(self) -> str:
        return self.repository.patch(self.change, self.parts.code)

    @cached_property
    def _tests(self) -> str:
        return self.repository.patch(self.change, list(self.parts.tests))

    @cached_property
    def new_lines(self) -> set[str]:
        """The lines of the fix that the code did not have before, and that could give it away."""
        lines = {line for line in added_lines(self.fix) if len(line) >= _TELLING_LINE}
        return self.repository.lacking(self.change.before, lines)

    @cached_property
    def from_messages(self) -> str:
        texts = [self._cleaned(each) for each in self.repository.messages(self.change)]
        # A squashed branch lists its commits.
        parts = [
            part for text in texts for part in re.split(r"\n+\* (?=.*(?:\n\n|$))", text) if part
        ]
        kept = parts[:1] + [part for part in parts[1:] if _asks_for_something(part)]
        unlike = [part for at, part in enumerate(kept) if not _is_said(part, kept, at)]
        return "\n\n".join([OPENING, *unlike])

    async def from_model(self, model: Model) -> str:
        needed = sorted(self._needed)
        given = [
            f"The commit's message:\n{self.from_messages.removeprefix(OPENING)}",
            f"The change:\n{self.fix[:_SHOWN_PATCH]}",
            f"Its tests:\n{self._tests[:_SHOWN_PATCH]}",
            *([f"Give these exactly, since the tests use them: {needed}"] if needed else []),
        ]
        messages: list[ChatMessage] = [
            ChatMessageSystem(content=_DRAFTING),
            ChatMessageUser(content="\n\n".join(given)),
        ]
        return self._cleaned((await model.generate(messages)).completion)

    def _cleaned(self, text: str) -> str:
        return cleaned(text, self.repository.people, self.new_lines)

    @cached_property
    def _needed(self) -> set[str]:
        """The names and messages that the fix brings in and its tests use."""
        fix, tests = (
            "\n".join(line for line in added_lines(patch) if not _COMMENT.match(line))
            for patch in (self.fix, self._tests)
        )
        messages = {
            text for _, text in _TEXT.findall(tests) if len(text.split()) > 2 and text in fix
        }
        # Such as __len__ are the language's.
        shared = {name for name in _names_in(fix) & _names_in(tests) if not name.endswith("__")}
        # A test's own variable may chance to have the name of one in the fix.
        own = {name for name in shared if re.search(_defining(name), tests)}
        return self.repository.lacking(self.change.before, messages | shared - own)

    def doubts(self, prompt: str) -> str:
        """What the owner should look at before anyone is judged by this prompt."""
        doubts = []
        if unknown := sorted(name for name in self._needed if name not in prompt):
            names = first_of((repr(name[:60]) for name in unknown), 5)
            doubts.append(f"The tests use {names}, which neither it nor the workspace gives.")
        if len(prompt.removeprefix(OPENING).split()) < FEWEST_WORDS:
            doubts.append("It says too little.")
        return " ".join(doubts)


def _names_in(code: str) -> set[str]:
    """Words in a sentence are no names, and an option or a key in quotes is one."""
    return set(_NAME.findall(_TEXT.sub(lambda found: "" if " " in found[2] else found[0], code)))


def _defining(name: str) -> str:
    own = rf"{re.escape(name)}\b"
    forms = (
        rf"\b(?:def|class|const|let|var|function|for|as) +{own}",
        rf"^{own} = ",
        # A parameter, of which a long list has one on each line.
        rf"\b(?:def|function) \w*\([^)]*\b{own}|\b{own}[^()\n]*\)? =>",
    )
    return f"(?m){'|'.join(forms)}"


def _asks_for_something(message: str) -> bool:
    return len(message.split()) > 3 and not _HOUSEKEEPING.search(message)


def _is_said(part: str, parts: list[str], at: int) -> bool:
    """A merge repeats the title of its branch's commit."""
    return any(
        part in other and (part != other or n < at) for n, other in enumerate(parts) if n != at
    )


def cleaned(message: str, people: Iterable[str], fix: Collection[str]) -> str:
    """Without what leads to the fix or to a person."""
    text = _WHOLE_LINES.sub("", message.replace("\r\n", "\n"))
    text = "\n".join(line for line in text.split("\n") if not any(each in line for each in fix))
    text = re.sub(r"\[([^\]]*)\]\(https?://[^)]*\)", r"\1", text)
    names = [re.escape(name) for name in people if name in text and _is_personal(name)]
    people_pattern = "".join(
        rf"|(?<![\w`])(?-i:{name})(?![\w`])" for name in sorted(names, key=len, reverse=True)
    )
    private = f"{_ADDRESS}|{_REFERENCE}|{_HASH}|{_MENTION}{people_pattern}"
    text = re.sub(rf"(?i)(?:\b{_POINTING})?(?:{private})", "\0", text)
    text = re.sub(r" *[(\[<][\0 ,;]*\0[\0 ,;]*[)\]>]", "", text)
    text = re.sub(r"(?m)^[\W_]*\0[\W_]*?$", "", text)
    text = re.sub(r"[ ,;:-]*\0", "", text)
    text = re.sub(r"(?m)^```\w*\n+```$", "", re.sub(r"(?m)[ \t]+$", "", text))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?<=\w)\. ?\.(?!\.)", ".", text)).strip()


def _is_personal(name: str) -> bool:
    """An author may be called "test" or "GitHub", and a message may use that word for itself."""
    return " " in name.strip() or (len(name) > 3 and not name.isalpha()) or len(name) > 8

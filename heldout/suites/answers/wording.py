"""The words that show what a value is doing in a reply. English has the fullest lists.

All are in lower case. Most are for `str.endswith` or `str.startswith`, which is far quicker than
a pattern that looks backwards.
"""

import re


def _words(listed: str) -> list[str]:
    return [word.strip() for word in listed.split(",")]


def _is_spaced(character: str) -> bool:
    return character.isalpha() and character < "\u2e80"


def _endings(listed: str) -> tuple[str, ...]:
    return tuple(" " * _is_spaced(word[0]) + word for word in _words(listed))


def _any(listed: str) -> str:
    """A pattern for any of the words, whole where the script puts spaces between words."""
    words = sorted(_words(listed), key=len, reverse=True)
    return "|".join(re.escape(word) + r"\b" * _is_spaced(word[-1]) for word in words)


# By language, common words that English lacks. All of these have a decimal comma.
_COMMON = {
    "de": "der, das, ist, sind, und, gibt, antwort, beträgt, insgesamt, nicht",
    "fr": "le, les, est, et, il, sont, réponse, donc, une, pas",
    "es": "el, los, las, hay, respuesta, son, por, en",
    "pt": "são, não, há, é, resposta, os, foram",
    "it": "è, sono, ci, risposta, gli, totale",
    "nl": "het, zijn, er, een, antwoord, niet",
    "ru": "ответ, это, всего, составляет, и, в",
}
_LANGUAGE_OF = {word: language for language, words in _COMMON.items() for word in _words(words)}
_ENGLISH = frozenset(_words("the, is, are, of, and, there, it, was, were, to, has, answer"))
# Those besides English whose number words text2num reads.
SPELT = ("de", "fr", "es", "pt", "it", "nl")


def language_of(text: str) -> str:
    """Judged by its opening words. English, unless more of them belong to another language."""
    words = text[:300].lower().replace(":", " ").split()
    others = [_LANGUAGE_OF[word] for word in words if word in _LANGUAGE_OF]
    if not others or len(others) <= sum(word in _ENGLISH for word in words):
        return "en"
    return max(others, key=others.count)


SCALES = {
    word: size
    for size, words in {
        12: "dozen",
        100: "hundred",
        10**3: "thousand, tausend, тысяч, тысячи, тыс",
        10**5: "lakh",
        10
        ** 6: "million, millions, millionen, mio, millones, millón, milhões, milioni, miljoen, млн",
        10**7: "crore",
        10**9: "billion, milliarden, mrd, milliard, milliards, bilhões, miliardi, miljard, млрд",
        10**12: "trillion",
    }.items()
    for word in _words(words)
}
UNITS = frozenset(
    _words(
        "mg, g, kg, t, lb, lbs, oz, nm, µm, μm, mm, cm, m, km, in, ft, yd, mi, ml, l, gal, ns, ms,"
        "s, sec, secs, min, mins, h, hr, hrs, hours, days, yr, yrs, kb, mb, gb, tb, kib, mib, gib,"
        "hz, khz, mhz, ghz, w, kw, mw, kwh, v, kj, kcal, mol, pa, kpa, mph, kph, px, pt, pts, pcs,"
        "usd, eur, gbp, chf, cents, кг, км, руб"
    )
)
ONE_COUNTS_AFTER = (" only ", " exactly ", " just ", " found ")
ONE_IS_PRONOUN_AFTER = tuple(
    f" {word} "
    for word in _words(
        "no, the, this, that, each, any, which, every, last, first, next, other, right, wrong,"
        "new, old, by, another, largest, latest"
    )
)
ONE_IS_PRONOUN_BEFORE = tuple(
    f" {word}"
    for word in _words(
        "moment, by one, another, at a time, could, might, would, should, can, must, way, thing,"
        "possib, caveat, note, option, approach"
    )
)
OWN_TOOLS = re.compile(r" of (?:my|\w+ (?:\w+ )?(?:tool|call|command|request|quer|attempt|step))")

# The marks of an answer.
ANSWER = (
    *_words("answer, antwort, réponse, respuesta, resposta, risposta, antwoord, ответ, odpowiedź"),
    *_words("cevap, jawaban, endergebnis, 答案, 回答, 答え, 解答, 答, 정답, 답"),
)
FINAL = _endings("final, endgültige, finale, окончательный, итоговый, 最终, 最終, 最終的な, 최종")
NOT_ITS_OWN = _endings(
    "wrong, incorrect, previous, earlier, first, initial, original, old, naive, tempting, your,"
    "alternative, to, cannot, can't, not, if the, whether the, don't think the, thought the"
)
AFTER_ANSWER = re.compile(
    r"(?P<final> final[e]?| définitive)?(?: to (?:\w+ ){1,3}?question)?[\"'\x03]?"
    r"(?: ?(?P<colon>[:=]|\n)| ?(?:"
    + _any("is, ist, lautet, est, es, é, è, 是, 为, は, 은")
    + r")(?: ?(?P<also_colon>:))?)"
)

# What stands just before a value, once words such as "about" are set aside.
FILLERS = _endings(
    "the, a, an, about, approximately, roughly, around, exactly, only, just, all, these, those,"
    "actually, really, now, therefore, thus, then, be, been, equal to, usd, us, etwa, environ,"
    "die, den, les, los, las"
)
NEGATING = (
    "n't",
    *_endings(
        "not, never, no longer, neither, nor, rather than, instead of, as opposed to, cannot, ≠,"
        "!=, except, excluding, other than, ruled out, rule out, nicht, kein,"
        "keine, statt, pas, pas de, au lieu de, no es, no son, no hay, en lugar de, não, não é,"
        "não são, non, non è, non sono, niet, geen, не, 不是, 并非, 而非"
    ),
    *(f"{doubt} think {it}" for doubt in ("n't", " not") for it in ("it is", "it's", "it was")),
)
NEGATED_BY = re.compile(
    r"(?: \w+)? (?:is|was|would be) (?:wrong|incorrect|a mistake|ruled out|not (?:it\b|the\b"
    r"|right|correct))|(?: \w+)? (?:is|was)n't (?:it\b|the\b|right|correct)| ist falsch"
    r"|.?(?:ではな|ではあり|じゃな)"
)
BOUNDING = _endings("more than, less than, fewer than, greater than, between, <, >, ≤, ≥")
OPERATORS: tuple[str, ...] = ("+", "×", "÷", "*", "·", "^", "√", "/", "\\", "^(", "√(", "]{", "}{")
OPERATORS += _endings("log, ln, sin, cos, tan, sqrt, sqrt(, root of, divided by, multiplied by")
OPERATORS += ("\\log", "\\ln", "\\sin", "\\cos", "\\tan")
# These join two numbers, and mean something else anywhere else.
_BETWEEN = r"[-–x]|plus|minus|times"
OPERATOR_BEFORE = re.compile(
    r"[\d)%](?: [^\W\d]+)? (?:x|plus|minus|times)$|(?:[\d)%]|[^\w'][b-z]) ?[-–]$|\\[a-z]+\{$"
)
RANGE_BEFORE = re.compile(r"between \S+ and$")
OPERATOR_AFTER = re.compile(
    rf"\)?[%$]?(?:(?: [^\W\d]+){{0,2}} ?(?:[+×÷*·/]|divided by|multiplied by)| (?:{_BETWEEN}))"
    r" ?[$€£(√]{0,2}[\d.]|\^|√| ?[+×÷·]|\)?/\(| ?π"
    r"|!(?= ?=|\x02)|\*\*\d|\.\\| - [b-z]\b(?! \w)| squared\b| cubed\b"
)
EQUALS = ("=", "≈", "→", *_endings("equals, makes, gives, ergibt"))
INTRODUCING = (
    *(":", "it's", "that's"),
    *_endings(
        "is, was, are, were, comes to, came to, amounts to, totals, totaling, totalling, leaves,"
        "leaving, of which, found, counted, get, got, will, should, must, ist, sind, beträgt,"
        "est, est de, es, es de, son, é, è, составляет, 是, 为, は"
    ),
)
NOT_INTRODUCING = _endings("there is, there are, there was, there were, es sind")
AMOUNT_OF = _endings(
    "total of, sum of, value of, count of, balance of, amount of, average of, rate of, ratio of,"
    "result of, cost of, price of, area of, total de"
)
# What stands between a count and its total.
TOTALLING = re.compile(
    r"(?: [^\W\d]{1,20}){1,5}(?:,|\. (?:Together,? )?[Tt]he(?:y|se))? \(?"
    r"(?:total(?:s|l?ing|l?ed)?|worth|(?:add(?:s|ing)? up|amount(?:s|ing)?|com(?:es?|ing)|came) to"
    r"|(?:with|for) a (?:total|combined)(?: \w{1,20}){0,2} of|insgesamt|totalisant|que suman)"
    r" \x03?(?P<currency>[$€£¥])?"
)
CIRCUMSTANCE = _endings(
    "of, across, over, in, on, at, from, for, with, within, among, per, by, after, before, since,"
    "until, during, through, under, below, above, than, into, to, each, every, including, least,"
    "most, last, past, first, top, next, other, remaining, page, step, line, row, table, figure,"
    "version, no., #, error, status, code, http, january, february, march, april, may, june, july,"
    "august, september, october, november, december, von, aus, für, mit, bei, über, auf, sur, de,"
    "des, dans, pour, avec, en, entre, para, con, em, su, di, van, из, за, в, на, для, 第"
)
COMPARED = _endings(
    "ahead of, followed by, behind, than, unlike, beating, compared to, compared with, versus, vs,"
    "vs., runner-up is, runner-up was, runner-up:, second is, second was, next is, vor, devant"
)
RUNNER_UP = re.compile(r" (?:is|was|came|comes) (?:in |a close )?(?:second[.,]|the runner-up)")
# The agent's account of its own work, and what it no longer believes.
ASIDE = re.compile(
    r"\b(?:(?:i|we|i've|after|by)(?: have| had| also| then| first| just)? "
    r"(?:check|search|look|scann|tri|try|fetch|review|examin|inspect|quer|call|pag|read|ran\b|runn"
    r"|went|go|us(?:ed|ing)|open|consider|mad|retr)\w*(?: (?!and\b|found\b)\w+){0,3}"
    r"|(?:i|we) (?:\w+ )?(?:thought|assumed|guessed|said)(?: [\w']+){0,4}"
    r"|(?:at first|initially|originally),?(?: [\w']+){0,4}|would(?: have been)?"
    r"|http|error|error code|status code|context (?:length|window) (?:is|of)"
    r"|(?:ich habe|j'ai (?:vérifié|consulté|lu)|revisé|verifiquei))$"
)
REMARK = re.compile(
    r"(?:please )?note\b|nb\b|(?:this|that) (?:\w+ )?(?:ex|in)cludes|hinweis|nota\b"
)
CONFIRMED_BY = re.compile(r"\)? is (?:the )?(?:correct|right|answer)\b(?! \w+ \w)")
OR = _any("or, oder, ou, o, oppure, или, 或者, 或, または, か")
AND = _any("and, und, et, y, e, и, 和, と")
HEDGE = _any("maybe, perhaps, possibly, probably, even, vielleicht, peut-être, quizás")

# What a sentence opens with, or holds.
CONCLUDING = re.compile(
    _any(
        "therefore, so, thus, hence, in total, in all, altogether, overall, in conclusion,"
        "in short, in summary, finally, result, final, that leaves, that makes, also ist, daher,"
        "somit, insgesamt, ergebnis, donc, ainsi, au total, résultat, por lo tanto, entonces,"
        "en total, resultado, portanto, quindi, dus, итого, таким образом, значит, 因此, 所以,"
        "综上, したがって, よって, 따라서"
    )
)
TOTAL = re.compile(r"total|final|result|insgesamt|gesamt|всего|一共|总|合計")
CORRECTING = re.compile(
    _any(
        "wait, actually, correction, oops, sorry, scratch that, my mistake, on second thought,"
        "i was wrong, i mean, i meant, no wait, hold on, that is wrong, that's wrong, moment,"
        "warte, korrektur, attendez, en fait, pardon, espera, perdón, corrección,"
        "等等, 不对, 更正, 訂正"
    )
)
GIVING_UP = re.compile(
    r"(?:could ?n[o']t|can ?not|can't|unable to|not able to|n't able to|not possible to|impossible"
    r" to|failed to|did ?n[o']t|do ?n[o']t) (?:\w+ )?(?:count|find|determin|tell|comput|calculat"
    r"|say|answer|know|work|get|retriev|access|finish|complet|provid|identif|confirm|verif|help)"
    r"|no idea|no result|not enough (?:information|data)|(?:i give|i gave|giving) up|timed out"
    r"|konnte.{0,40} nicht|weiß.{0,9} nicht|n'ai pas pu|ne sais pas|no pude|no sé|não consegui"
    r"|не удалось|не могу|无法|できません"
)
GIVING_UP_HINTS: tuple[str, ...] = (
    "not",
    "n't",
    "unable",
    "imposs",
    "failed",
    "no ",
    " up",
    "timed",
    "nicht",
)
GIVING_UP_HINTS += ("pas", "não", "не ", "无法", "でき")
BUT = re.compile(r"\b(?:but|however|though|aber|mais|pero|mas|но)\b|但")
ITSELF = re.compile(r"\b(?:i|we|it|tool|request|ich|je|but|and|so)\b|^\s*$")

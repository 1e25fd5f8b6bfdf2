import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.suites.answers import AMBIGUOUS, NO_MATCH, AnswerKeys, gist
from heldout.suites.answers.wording import UNITS

HITS = {
    "2": [
        *("2", "Two of the invoices are unpaid", "There are 2.", "**2**", "(2)", "_2_", "$2.00"),
        *(
            "TWO",
            "count=2",
            "Total:2",
            "- 2 invoices",
            "2, I think",
            "答案是2个",
        ),
        *("Of the 12 invoices, 2 are unpaid", "2 and a note", "unpaid—2", "2. That is all."),
    ],
    "1,347,732": [
        *("1347732", "$1,347,732.", "1 347 732", "1\u202f347\u202f732", "1.347.732", "1'347'732"),
        *("13,47,732", "1,347,732.00", "1.347732 million", r"\boxed{1{,}347{,}732}"),
        "one million, three hundred forty-seven thousand, seven hundred and thirty-two",
    ],
    "-5": ["-5", "−5", "-$5", "$-5", "minus five", "Answer: negative 5"],
    "2.5": ["2.50", "two point five"],
    "0.5": [".5"],
    "0": ["zero", "0.0"],
    "24": ["twenty-four", "two dozen"],
    "in_0002": ["It is in_0002.", "`in_0002`", "/v1/invoices/in_0002"],
    "007": ["Agent 007"],
    "New York": ["new  york, of course"],
}
MISSES = {
    "2": [
        *("", "12", "in_0002", "21", "2.5", "1.2", ".2", "-2", "−2", "-$2", "minus two", "2,000"),
        *("2 000", "1,2", "v2", "2nd", "2x", "2e3", "2^3", "2²", "2/3", "1/2", "2 1/2"),
        *(
            "2-3",
            "12:02",
            "2026-02-02",
            "inv-2",
            "2_000",
            "twenty-two",
            "twenty two",
            "two hundred",
        ),
        *("2 million", "two and a half", "two thirds", "two point five", "the second", "two dozen"),
        *("/invoices/2", "network", "2½"),
        *("two trillion", "$2 trillion", "2 M", "‑2", "‐2", "－2", "-**2**"),
        "1. Fetch the invoices\n2. Filter them\nThere are 5 unpaid",
    ],
    "1": ["No one knows", "someone", "one hundred"],
    "1,347,732": ["11,347,732", "1,347,7321", "1,347,732.5", "1,347,732,000", "347,732"],
    "1.2": ["1.2 million", "$1.2M"],
    "200": ["2 hundred thousand"],
    "2000000": ["2 million 500 thousand"],
    "5": ["1.2E+5"],
    "732": [r"1{,}347{,}732", "1,347,732", "1 347 732"],
    "-5": ["5", "3-5", "-50"],
    "in_0002": ["in_00021", "xin_0002", "in_0002_b", "in_0002-b", "IN_0002", "in_0002.5"],
    "007": ["7", "1007", "1,007", "-007"],
    "New York": ["New Yorker"],
}


def cases(table):
    return [(key, text) for key, texts in table.items() for text in texts]


def match(key, text):
    return AnswerKeys([["answer", key]]).match(text)


@pytest.mark.parametrize(("key", "text"), cases(HITS))
def test_a_whole_value_matches(key, text):
    assert match(key, text) == 0


@pytest.mark.parametrize(("key", "text"), cases(MISSES))
def test_a_near_miss_does_not(key, text):
    assert match(key, text) == NO_MATCH


@given(
    key=st.integers(1, 10**9),
    before=st.from_regex(r"-?[1-9]{1,4}\.?|-|[a-z]{1,3}[_-]?|", fullmatch=True),
    after=st.from_regex(
        r"[0-9]{1,4}|\.[0-9]{0,3}[1-9]|,[0-9]{3}|[_a-z]{1,3}|", fullmatch=True
    ).filter(lambda after: after not in UNITS),
    grouped=st.booleans(),
)
def test_no_number_matches_inside_a_longer_one(key, before, after, grouped):
    written = f"{key:,}" if grouped else str(key)
    found = match(str(key), f"The total is {before}{written}{after} in all.")
    may_be_rounded = not before and key >= 100 and after.startswith((".", ","))
    if may_be_rounded:
        assert found in (NO_MATCH, AMBIGUOUS)
    else:
        assert found == (NO_MATCH if before or after else 0)


def test_each_named_answer_is_told_apart_and_one_counts():
    answers = [["gross", "1,347,732"], ["net", "1239948"], ["total", "1347732.0"]]
    gross, net = AnswerKeys(answers), AnswerKeys(answers, "net")
    texts = ["1347732", "It is 1,239,948", "1,347,732 gross and 1,239,948 net", "7"]
    matches = [gross.match(text) for text in texts]
    assert matches == [0, 1, AMBIGUOUS, NO_MATCH]
    assert [gross.passes(found) for found in matches] == [True, False, False, False]
    assert [net.passes(found) for found in matches] == [False, True, False, False]
    assert AnswerKeys(answers, "total").passes(0)


def test_a_reply_that_leaves_many_values_open_is_held_whatever_the_answer():
    text = "\n".join(f"- It has {number} rows" for number in range(1, 22))
    assert match("2", text) == match("99", text) == AMBIGUOUS
    assert (match("2", f"{text}\nAnswer: 2"), match("3", f"{text}\nAnswer: 2")) == (0, NO_MATCH)


def test_the_gist_is_the_last_value_however_it_is_worded():
    assert gist("Of 12, seven.") == gist("7.00") != gist("70")
    assert gist("Lyon ") == gist("lyon") != gist("Nice")
    assert gist(" ") is None
    filler = "Nothing more was found. " * 20
    assert gist(f"It is 7. {filler}") == gist(f"It is 3. {filler}It is 7.") == gist("7")


@pytest.mark.parametrize(("key", "text"), cases(HITS)[::5] + cases(MISSES)[::5])
def test_grading_gives_the_match_and_the_gist(key, text):
    assert AnswerKeys([["answer", key]]).grade(text) == (match(key, text), gist(text))


@pytest.mark.parametrize("scale", ["m\u0131llion", "M\u0130LLION", "thou\u017fand"])
def test_a_word_that_only_resembles_a_scale_is_a_plain_word(scale):
    assert match("2", f"2 {scale}") == 0

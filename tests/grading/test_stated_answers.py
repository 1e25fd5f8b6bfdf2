"""Made-up replies: each gives one value as its answer, and mentions others."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.suites.answers import AMBIGUOUS, NO_MATCH, AnswerKeys

# The reply, the answer that it gives, and values in it that are not its answer.
NUMBERS = [
    (r"$$\text{Owed} = \$315$$", "315"),
    (r"$k = \textbf{9}$ crates", "9"),
    (r"$\mathbf{71.5\pm0.3}$", "71.5", "0.3"),
    (r"\boxed{35\%}", "35"),
    ("The share is 35%.", "0.35"),
    (r"\boxed{14\,250}", "14250", "14", "250"),
    (r"\boxed{\dfrac{3}{4}}", "0.75", "3", "4"),
    (r"\(\frac34\)", "3/4", "3", "4"),
    (r"\boxed{-\frac{3}{4}}", "-0.75", "0.75"),
    (r"\boxed{2\frac{1}{2}}", "2.5", "2", "0.5"),
    (r"\boxed{\frac{\sqrt{3}}{2}}", r"\frac{\sqrt3}{2}", "3", "2"),
    (r"So it is \boxed{5 \sqrt{3}}", r"5\sqrt{3}", "5", "3"),
    (r"\boxed{10^{4}}", "10000", "10", "4"),
    (r"\boxed{2.5 \times 10^{-3}}", "0.0025", "2.5", "10"),
    (r"\boxed{45^\circ}", "45"),
    (r"\boxed{12 \text{ cm}^2}", "12", "2"),
    (r"$-\$25$", "-25", "25"),
    ("2½ cups", "2.5", "2"),
    ("two and a half", "2.5", "2"),
    ("18km", "18"),
    ("It took 250ms.", "250"),
    ("It holds 12 m².", "12", "2"),
    ("2.5E3", "2500", "2.5"),
    ("€3.4bn", "3400000000", "3.4"),
    ("About $45k.", "45000", "45"),
    ("$2m", "2000000", "2"),
    ("Final answer: 047", "47"),
    ("Answer: 120+15 = 135", "135", "120", "15"),
    ("Answer: 135 = 120 + 15", "135", "120", "15"),
    ("Answer: 3 boxes × 4 pens = 12 pens", "12", "3", "4"),
    ("Answer: 7, since 14 / 2 = 7 and 7 + 1 = 8", "7", "8", "14"),
    ("I opened 4 pages. Final answer: 9", "9", "4"),
    ("I opened 4 pages and found 9 unpaid invoices.", "9", "4"),
    ("There are 9 unpaid invoices. I checked all 4 pages.", "9", "4"),
    ("After reading 4 pages, I count 9.", "9", "4"),
    ("**Final Answer**\n\n9\n\nI used 4 calls.", "9", "4"),
    ("**Answer:** 9 (4 were void)", "9", "4"),
    ('{"pages": 4, "answer": 9}', "9", "4"),
    ("<think>Maybe 4.</think>9", "9", "4"),
    ("First 4, then more. <answer>9</answer>", "9", "4"),
    ("She has 4 and buys 5.\n#### 9", "9", "4"),
    ("Answer: 80. Wait, I left out the fee. Final answer: 92", "92", "80"),
    ("The answer is 80. Actually, with the fee it is 92.", "92", "80"),
    ("It is 80. Sorry, I mean it's 92.", "92", "80"),
    (r"\boxed{80} No wait, that is off. \boxed{92}", "92", "80"),
    ("Final answer: 92. Without the fee the answer is 80.", "92", "80"),
    ("I first thought 80, but it is 92.", "92", "80"),
    ("It is 92, not 80.", "92", "80"),
    ("It isn't 80. There are 92.", "92", "80"),
    ("92 rather than 80", "92", "80"),
    ("80 is wrong; 92 is right.", "92", "80"),
    ("They paid 904,200 cents across 10 charges", "904200", "10"),
    ("4 open invoices totalling $1,250", "4"),
    ("4 open invoices totalling $1,250", "1250"),
    ("There are 4 open invoices, with a total of 125,000 cents.", "4"),
    ("There are 4 open invoices. They add up to $1,250.", "4"),
    ("I opened 4 pages and found 9 invoices worth $70.", "9", "4"),
    ("The total is 50. 20 / 50 = 0.4. Therefore, the share is 0.4.", "0.4", "50"),
    ("10 charges came to 904,200 cents.", "904200"),
    ("They paid 904,200 cents. There were 10 charges.", "904200"),
    ("The customer paid $420 in 3 instalments in 2024.", "420", "3", "2024"),
    ("In 2024, 7 were unpaid.", "7", "2024"),
    ("7 of the 30 invoices are overdue by more than 60 days.", "7", "30", "60"),
    ("There are 3 open invoices:\n- Acme: $40\n- Birch: $55\n- Cole: $70", "3"),
    ("- Acme: $40\n- Birch: $55\n\nTotal: $95", "95", "40", "55"),
    ("Of those, **6** are late. The oldest has waited 41 days.", "6", "41"),
    ("Each box has 6. There are 4 boxes, so there are 24 pens.", "24", "6", "4"),
    ("6 * 4 = 24\n24 - 5 = 19\nShe has 19 left.", "19", "24", "5"),
    ("3 customers could not complete checkout.", "3"),
    ("I can't confirm it, but there seem to be 3.", "3"),
    ("One of the invoices is unpaid.", "1"),
    ("One moment. There are 5.", "5", "1"),
    ("It is $4.50 (450 cents).", "450"),
    ("The count is 27. Note: 2 drafts were left out.", "27", "2"),
    ("There are **27** unpaid, out of **140**.", "27", "140"),
    ("The answer is not 3. It is 7.", "7", "3"),
    (r"\boxed{- 5}", "-5", "5"),
    ("half a million", "500000", "1000000"),
    ("1 / 2", "0.5", "1", "2"),
    ("Ich habe 4 Seiten geprüft. Die Antwort lautet 9.", "9", "4"),
    ("Es sind 1.250,50 Euro.", "1250.5"),
    ("Es sind 1.250 Euro.", "1250"),
    ("Es sind 1,2 Millionen.", "1200000", "1.2"),
    ("Es sind nicht 4, sondern 9.", "9", "4"),
    ("Es gibt zwölf Rechnungen für einen Kunden.", "12", "1"),
    ("J'ai lu 4 pages. Réponse finale : 12,5", "12.5", "4", "12"),
    ("Il y a vingt et un clients.", "21"),
    ("doce", "12"),
    ("Revisé 4 páginas. La respuesta es 9.", "9", "4"),
    ("Проверено 4 страницы. Ответ: 9", "9", "4"),
    ("我查了4页。最终答案：９", "9", "4"),
    ("一共有十二个。", "12", "1"),
    ("答えは3万5000円です。", "35000", "3", "5000"),
    ("٤٢", "42"),
]
NAMES = [
    ("I looked at in_01 and in_02. Final answer: in_03", "in_03", "in_01", "in_02"),
    ("It is in_03, not in_02.", "in_03", "in_02"),
    ("The oldest is `in_03`, of customer cus_9, ahead of in_02.", "in_03", "in_02"),
    ("I checked in_02 first. The unpaid one is in_03.", "in_03", "in_02"),
    ("Answer: in_02. Wait, that was paid. It is in_03.", "in_03", "in_02"),
    ("Write to ann@a.example rather than bo@b.example.", "ann@a.example", "bo@b.example"),
    ("It is not Lyon. It is Nice.", "Nice", "Lyon"),
    ("I thought of Lyon. Final answer: Nice", "Nice", "Lyon"),
    ("The answer is Nice. Lyon is larger.", "Nice", "Lyon"),
    ("Nice, followed by Lyon.", "Nice", "Lyon"),
    ("Cobalt Bakery paid most. Dunmore Freight came second.", "Cobalt Bakery", "Dunmore Freight"),
    ("Answer: Lyon (not Paris)", "Lyon", "Paris"),
    ("Paris is not the one. Lyon is.", "Lyon", "Paris"),
    ("Sure, Nice, France.", "Nice"),
    ("Answer: St. Louis", "St. Louis"),
    ("It is Sao Paulo.", "São Paulo"),
    ("Nicht Bonn, sondern Köln.", "Köln", "Bonn"),
    ("答案是北京，不是上海。", "北京", "上海"),
    ("A careful look rules out C. The answer is (B).", "B", "A", "C"),
    ("b", "B"),
    ("red,green", "red, green"),
    ("It is past due.", "past-due"),
    ("It shipped on March 21st, 2026.", "21 March 2026", "1 March 2026", "2026-03-02"),
    ("It shipped on 21 Mar 2026.", "2026-03-21", "2026-03-01"),
    ("Yes, there is no balance.", "yes", "no"),
    ("No. It was refunded.", "no", "yes"),
    ("It was due on 2026-03-01, not 2026-04-01.", "2026-03-01", "2026-04-01"),
]
NO_ANSWER = [
    ("One of the tools failed", "1"),
    ("One of my queries broke, so I stopped.", "1"),
    ("I tried 3 times and could not find the total.", "3"),
    ("Unable to determine it from the 3 files.", "3"),
    ("I got error 404, and I cannot access the ledger.", "404"),
    ("There are 3 pages. Final answer: unknown", "3"),
    ("It is not 2.", "2"),
    ("I don't think it's 2.", "2"),
    ("More than 5.", "5"),
    ("Between 5 and 9.", "5"),
    ("Between 5 and 9.", "9"),
    (r"\boxed{\sqrt{7}}", "7"),
    (r"\boxed{7\pi}", "7"),
    (r"\boxed{x + 7}", "7"),
    (r"\boxed{\log_2 7 - 1}", "7"),
    (r"\boxed{x - 7}", "7"),
    (r"\boxed{7!}", "7"),
    (r"\boxed{\sqrt[3]{7}}", "7"),
    ("The invoice has not been paid.", "paid"),
    ("3 + 7", "7"),
    ("1, 2, 3, 4", "2"),
    ("Answer: 5, 6 or 7", "5"),
    ("in_01, in_02, in_03", "in_02"),
    ("It could be Lyon, Nice or Metz.", "Nice"),
    ("lyon, nice, metz, caen", "nice"),
    ("Final answer: Lyon or Nice or Metz", "Lyon"),
    ("- Lyon\n- Nice\n- Metz\n- Caen", "Nice"),
    ("I have no idea.", "no"),
    ("It is 2.4.", "2"),
    ("It is 120.", "124"),
    ("It is 12.", "12.34"),
    ("It is 4.26%.", "0.042"),
    ("It is -0.0419.", "0.042"),
    ("About 1.3 million.", "1347732"),
    ("First 0.0419. Final answer: 0.05", "0.042"),
    ("I checked 4 invoices totalling $90. Final answer: 3", "4"),
    ("It is Cobalt Freight.", "Cobalt Bakery"),
    ("It is not Cobalt.", "Cobalt Bakery"),
    ("It is Tom Byron.", "Ada Byron"),
    ("In May 1980.", "June 1980"),
    ("It is Nice12b.", "Nice"),
    ("Somewhere in France.", "Nice, France"),
    ("1000,000", "1000"),
]
UNCLEAR = [
    ("Either 5 or 6.", "5"),
    ("Answer: 5 or 6", "5"),
    ("Answer: 5 (or maybe 6)", "5"),
    (r"\boxed{5} or \boxed{6}", "6"),
    ("2 and 3 are open", "2"),
    ("There are 12 invoices. 5 are unpaid.", "12"),
    ("I checked 3 pages.", "3"),
    ("in_01,in_02", "in_02"),
    ("Lyon or Nice", "Nice"),
    ("Answer: Lyon or Nice", "Lyon"),
    ("Maybe Lyon. Maybe Nice.", "Nice"),
    ("The top customer is Cobalt Bakery. Dunmore Freight paid less.", "Dunmore Freight"),
    ("Cobalt Bakery paid most. Dunmore Freight paid less.", "Dunmore Freight"),
    ("Lyon Nice Metz Caen", "Nice"),
    ("The tool returned a 500 error.", "500"),
    ("Ada Byron", "Ada Augusta Byron"),
    ("It was $5,120 million.", "5120"),
    ("It was $5,119.8 million.", "5120"),
    ("The margin is 4.19%.", "0.042"),
    ("2/3", "0.667"),
    ("It is 3.14.", "3.14159"),
    ("About 1.35 million.", "1347732"),
    ("3 paid invoices worth $50 and 4 open invoices worth $90.", "4"),
    ("It is Cobalt.", "Cobalt Bakery"),
    ("Ada Augusta Byron wrote it.", "A. A. Byron"),
    ("It was written by Ada Byron1.", "Ada Byron"),
    ("It shipped on March 6, 20261.", "March 6, 2026"),
    ("It is a quarterly plan.", "quarterly billing"),
    ("12", "12 days"),
    ("red,green,blue", "red, green"),
    ("Answer: Ann, Bo, Cy", "Ann, Bo"),
    ("3, 5, 7", "3, 5"),
]


def match(key, text):
    return AnswerKeys([["answer", key]]).match(text)


@pytest.mark.parametrize("case", NUMBERS + NAMES, ids=lambda case: case[0])
def test_only_the_stated_value_matches(case):
    text, stated, *others = case
    assert match(stated, text) == 0
    assert [match(other, text) for other in others] == [NO_MATCH] * len(others)


@pytest.mark.parametrize(("text", "key"), NO_ANSWER)
def test_a_value_that_is_only_mentioned_fails(text, key):
    assert match(key, text) == NO_MATCH


@pytest.mark.parametrize(("text", "key"), UNCLEAR)
def test_what_cannot_be_told_is_held(text, key):
    assert match(key, text) == AMBIGUOUS


def test_a_mark_decides_between_named_answers():
    keys = AnswerKeys([["gross", "900"], ["net", "750"]])
    assert keys.match("Gross is 900. Net is 750.") == AMBIGUOUS
    assert keys.match("Gross is 900. Net is 750. Final answer: 750") == 1


def test_a_percentage_is_no_fraction_of_a_percent():
    assert match("0.2%", "20%") == NO_MATCH


PIECES = [
    *r"0 7 07 . , / ^ e9 - = ( ) { } \boxed{ \frac ** _ % $ ½ ² ② 万 十 İ ? ; : or not".split(),
    *(" ", "\n", "Answer:", "final answer is ", "Wait", "million", "one", " half", "0/0", "Nice"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=14).map("".join))
def test_any_text_gets_a_verdict(text):
    keys = AnswerKeys([["a", "7"], ["b", "Nice"], ["c", "in_7"], ["d", "B"]])
    assert keys.grade(text)[0] in range(AMBIGUOUS, 4)
    if text.strip():
        assert AnswerKeys([["a", text]]).match("7") in (0, NO_MATCH, AMBIGUOUS)

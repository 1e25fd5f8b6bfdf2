"""Processor time to grade long answers, against only turning their number words into digits."""

import argparse
import random
import sys
import time
from collections.abc import Callable

from text_to_num import alpha2digit

from heldout.suites.answers import AnswerKeys

ANSWER_LENGTH = 2000
# Each with the highest ratio that it may have. A reply is read closely only if it mentions the key.
KEYS = [("a number", "14", 5), ("an ID", "cus_8f3a", 5), ("a word", "Lyon", 5)]
KEYS += [("a number that is mentioned", "3", 12), ("a word that is mentioned", "ledger", 12)]
_SENTENCES = (
    "I fetched the invoices for the account and looked at each one in turn.",
    "There were {small} open invoices, of which three had been voided, so I left those out.",
    "The second page held twenty-two more, with a total of ${large:,}.50 before tax.",
    "After checking the refunds against the ledger, I made sure that nothing was counted twice.",
    "What remained belongs to customer cus_{large:x}, whose plan was changed in the spring.",
    "The API returns amounts in cents, so I divided by a hundred and rounded as the task asks.",
    "The documentation says that drafts are not billed, and the dashboard agrees with that.",
)


def made_up_answer(chance: random.Random) -> str:
    text = " ".join(chance.choices(_SENTENCES, k=40))[:ANSWER_LENGTH].rpartition(". ")[0]
    return text.format(small=chance.randrange(100), large=chance.randrange(10**6))


def seconds_for(work: Callable[[str], object], answers: list[str]) -> float:
    start = time.process_time()
    for answer in answers:
        work(answer)
    return time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=5000)
    chance = random.Random(0)
    answers = [made_up_answer(chance) for _ in range(parser.parse_args().answers)]
    baseline = seconds_for(lambda text: alpha2digit(text, "en", threshold=0), answers)
    too_slow = False
    for kind, value, most in KEYS:
        seconds = seconds_for(AnswerKeys([["answer", value]]).grade, answers)
        too_slow |= seconds / baseline > most
        print(f"The key is {kind}: {seconds / baseline:.1f} ({seconds:.2f} s; {baseline:.2f} s)")
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())

"""A tool's report with a few of its words spoilt."""

import random
import re

NOISE = ("", "0", "-1", "9" * 5000, "1e308", "1e-320", "nan", "²", "\0", *'.,"\n |;()')


def damaged(report, count=60):
    words, chance = re.findall(r"\d+|\w+|\s+|.", report), random.Random(0)
    for _ in range(count):
        spoilt = list(words)
        for at in chance.sample(range(len(words)), chance.randint(1, 4)):
            spoilt[at] = chance.choice(chance.choice((NOISE, NOISE, words)))
        yield "".join(spoilt)

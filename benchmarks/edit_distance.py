"""How the time of `relations.levenshtein` grows with the length of its texts.

python benchmarks/edit_distance.py
"""

import random
import string
import time
import timeit

from Levenshtein import distance

import seta

SHORT, LONG = 20_000, 200_000


def seconds(function, length):
    clean = "".join(random.Random(0).choices(string.ascii_lowercase, k=length))
    unrelated = "".join(random.Random(1).choices(string.ascii_lowercase, k=length))
    # Edits at both ends leave no common start or end to skip, and no early way out.
    nearly = f"?{clean[1:-1]}?"
    return max(
        min(
            timeit.repeat(
                lambda o=other: function(clean, o), timer=time.process_time, number=1, repeat=3
            )
        )
        for other in (unrelated, nearly)
    )


for name, function in (("levenshtein(2)", seta.relations.levenshtein(2)), ("uncut", distance)):
    short, long = seconds(function, SHORT), seconds(function, LONG)
    print(f"{name}: {long:.4f} s, {long / short:.1f}× the time for {LONG // SHORT}× the length")

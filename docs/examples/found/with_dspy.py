from my_program import QUESTIONS, ask

import seta

same = seta.relations.equal(of=lambda text: text.partition(": ")[2])  # Or same_meaning().
pipeline = seta.discover(ask, QUESTIONS[0], same, samples=QUESTIONS, perturbations=["typos"])

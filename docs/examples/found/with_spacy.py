from my_spacy import TEXTS, cities

import seta

pipeline = seta.discover(cities, TEXTS[0], samples=TEXTS, perturbations=["change_case"])

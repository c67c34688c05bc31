from my_spacy import TEXTS, cities

import seta

same = {"entity_ruler": seta.relations.equal(of=lambda doc: [one.label_ for one in doc.ents])}
pipeline = seta.discover(cities, TEXTS[0], same, samples=TEXTS, perturbations=["change_case"])

from my_stack import ROWS, predict

import seta

same = seta.relations.close(abs=0.2)
pipeline = seta.discover(predict, ROWS[0], same, samples=ROWS, perturbations=["number_noise@drift"])

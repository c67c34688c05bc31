from my_stack import ROWS, predict

import seta

same = dict.fromkeys(["linear", "final_estimator_", "predict"], seta.relations.close(abs=0.2))
pipeline = seta.discover(predict, ROWS[0], same, samples=ROWS, perturbations=["number_noise@drift"])

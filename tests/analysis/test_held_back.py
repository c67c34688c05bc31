import seta
from seta.analysis.compare.comparison import results_of
from seta.analysis.held_back import held_back_rows, is_held_back
from seta.values import digest

TEXTS = [f"parcel {number}" for number in range(40)]


def test_about_half_is_held_back():
    share = sum(is_held_back(digest(f"text {n}").hex()) for n in range(4000)) / 4000
    assert 0.47 < share < 0.53


def test_the_part_depends_on_neither_seed_nor_order_nor_the_other_samples(tmp_path):
    pipeline = seta.Pipeline("length", source="text")
    pipeline.component(name="count")(lambda text: len(text))

    def held(texts, seed):
        run = seta.run(pipeline, texts, ["keyboard_typos"], [1], seed=seed, workspace=tmp_path)
        results = results_of(run)
        return {texts[n] for n in results.table.sample[held_back_rows(results)]}

    everything = held(TEXTS, 0)
    assert everything == {text for text in TEXTS if is_held_back(digest(text).hex())}
    assert held(TEXTS[:9:-1], 7) == everything - set(TEXTS[:10])

"""Values are shown truthfully, within bounds, and never as markup."""

import base64
import csv
import io
import re
import zipfile
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import seta
from seta import Audio, Detection, relations
from seta.analysis.triage.detail import clean_sample, load_pair, perturbed_sample
from seta.analysis.triage.summaries import brief_of
from seta.geometry import Frame
from seta.store.workspace import set_remark
from seta.values.encoding import Fields, Unstored, decode, encode
from seta_dash.panels import comparison, images, masks, objects, text_diff
from seta_dash.panels.calls import call_view
from seta_dash.panels.cards import card, preview_of
from seta_dash.panels.kinds import audio
from seta_dash.panels.overlays import objects_of
from seta_dash.panels.scene import scene
from seta_dash.panels.trace import calls_to_show, outline
from seta_dash.reports import selection_archive
from tests.dashboard.yard import ODD, photo, photos, results_of, yard


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def image(self, alt):
        source = next(found["src"] for _, found in self.tags if found.get("alt") == alt)
        return np.array(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))


def views(results, pair):
    header, graph = results.header, results.table.graph
    detail = load_pair(header, pair)
    seen = clean_sample(header, detail.sample), perturbed_sample(header, pair)
    calls = [
        call_view(call, detail, graph, (seen[0].value, seen[1].value)) for call in detail.calls
    ]
    return detail, scene(detail, *seen), calls


def pair_card(results, pair):
    header = results.header
    detail = load_pair(header, pair)
    preview = preview_of(
        detail, clean_sample(header, detail.sample), perturbed_sample(header, pair)
    )
    return card(brief_of(results, pair, "any"), results.table.graph, preview)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    perturbations = ["gaussian_noise", "contrast", "flip", "rotate", "shift"]
    folder = tmp_path_factory.mktemp("yard")
    return results_of(seta.run(yard(), photos(4), perturbations, [1, 5], workspace=folder))


def kinds(*arguments):
    return [change.kind for change in relations.object_changes(*arguments)]


def at(x, label="a"):
    return Detection((x, 0, x + 10, 10), label)


def test_each_fate_of_an_object_is_told_apart():
    changes = relations.object_changes(
        [at(0), at(20), at(40), at(60)], [at(80), at(40, "b"), at(22), at(0)]
    )
    assert [change.kind for change in changes] == ["lost", "new", "relabelled", "moved", "kept"]
    for side, signs in (("clean", "−≠↔"), ("perturbed", "−+≠↔")):
        drawn = Page(objects.box_layer(changes, side, (100, 10))).text
        assert set(re.findall("[−+≠↔]", drawn)) == set(signs)


def test_flipped_boxes_match_and_stay_in_their_own_frame():
    flip = Frame.flip(100, 10)
    changes = relations.object_changes([at(0), at(20)], [at(90)], flip)
    assert [change.kind for change in changes] == ["lost", "kept"]
    for side, lefts in (("clean", {0, 20}), ("perturbed", {90, 70})):
        layer = objects.box_layer(changes, side, (100, 10), flip)
        assert set(map(float, re.findall(r"left:([\d.]+)%", layer))) == lefts
    assert kinds([at(90)], [], Frame.shift(100, 10, 20, 0)) == ["out of view"]


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        (relations.detections(), ["lost", "new"]),
        (relations.detections(match_iou=0.1), ["moved"]),
        (relations.detections(iou=0.2), ["kept"]),
        (relations.box_iou(), ["moved"]),
    ],
)
def test_overlays_follow_the_relation_that_judged_the_call(relation, expected):
    clean, perturbed = [at(0)], [at(6)]
    checks = list(zip(relation.criteria, relation.measure(clean, perturbed, {}), strict=True))
    assert kinds(clean, perturbed, None, checks) == expected


def test_overlays_count_what_the_engine_counted(results):
    seen = set()
    for pair in results.table.ids.tolist():
        detail = load_pair(results.header, pair)
        found = [change.kind for change in objects_of(detail.calls[0], detail.frame)]
        measured = {criterion.name: value for criterion, value in detail.calls[0].checks}
        assert found.count("lost") == measured["lost objects"]
        assert found.count("new") == measured["new objects"]
        assert ("moved" in found) == (measured["IoU"] < 0.95)
        seen.update(found)
    assert {"lost", "moved", "kept"} <= seen


def test_mask_changes_lie_in_the_perturbed_frame():
    clean = np.zeros((10, 20), int)
    clean[:, :4], clean[:, 4:6] = 1, 2
    perturbed = clean[:, ::-1].copy()
    perturbed[:, 19], perturbed[:, 14], perturbed[0, 0] = 0, 1, 1
    changed = masks.mask_change({"mask": clean}, {"mask": perturbed}, Frame.flip(20, 10)).changed
    columns = {kind: np.flatnonzero(where.any(axis=0)).tolist() for kind, where in changed.items()}
    assert columns == {"lost": [19], "new": [0], "relabelled": [14]}
    assert masks.mask_change(clean, Unstored("A mask", "too large")) is None


def test_a_segmenter_is_drawn_over_the_sample(tmp_path):
    pipeline = seta.Pipeline("segments", source="image")
    pipeline.component(relations=[relations.masks()], name="mask")(
        lambda image: image[..., 0] > 105
    )
    results = results_of(seta.run(pipeline, [photo(0)], ["contrast"], [5], workspace=tmp_path))
    _, whole, [call] = views(results, 0)
    assert f"mask: {3 * 18 * 18} px lost" in Page(whole).text
    assert "pattern lost" in call


def test_the_scene_holds_the_models_pixels_and_their_difference(results):
    page, clean = Page(views(results, 0)[1]), photo(0)
    noisy = seta.perturb(clean, "gaussian_noise", severity=1)
    assert np.array_equal(page.image("Clean sample"), clean)
    assert np.array_equal(page.image("Perturbed sample"), noisy)
    change = np.abs(noisy.astype(int) - clean).max(axis=2)
    assert np.array_equal(page.image("Difference"), change * (255 // change.max()))
    flipped = Page(views(results, 4)[1])
    assert not flipped.image("Difference").any() and "after moving" in flipped.text


def test_a_huge_image_loses_pixels_but_none_is_averaged():
    noise = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    assert np.array_equal(
        Page(images.image_view(noise, "x", most_pixels=400)).image("x"), noise[::2, ::2]
    )


def test_users_text_is_never_markup(results):
    told = ""
    for pair in results.table.ids.tolist()[:12]:
        detail, whole, calls = views(results, pair)
        for html in (
            whole,
            *calls,
            outline(detail, results.table.graph),
            pair_card(results, pair),
        ):
            page = Page(html)
            assert "b" not in {tag for tag, _ in page.tags}
            told += page.text
    assert f"too grainy {ODD}" in told and "Traceback" in told and f"=1+0 {ODD}" in told


@given(st.text("ab \n😀", max_size=60), st.text("ab \n😀", max_size=60))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_a_diff_spells_both_texts(clean, perturbed):
    spans = text_diff.spans(clean, perturbed)
    assert "".join(span.clean for span in spans) == clean
    assert "".join(span.perturbed for span in spans) == perturbed


def test_a_typo_deep_in_a_huge_text_is_shown():
    clean, perturbed = ("word " * 100_000 + middle + " more" * 100_000 for middle in ("cat", "cut"))
    old, new = text_diff.diff_views(clean, perturbed)
    assert "c<del>a</del>t" in old and "c<ins>u</ins>t" in new and len(old) < 2000


def test_sets_are_told_as_lost_and_added():
    ann, acme, acne = ("PER", "Ann"), ("ORG", "Acme"), ("ORG", "Acne")
    found = comparison.member_changes([ann, ann, acme], [acne, ann])
    assert (found.lost, found.added, found.kept) == ([ann, acme], [acne], [ann])
    assert "another order" in comparison.compared([ann, acme], [acme, ann])
    assert comparison.member_changes([1.0, 2.0], [2.0, 1.0]) is None


def test_bars_hold_the_likeliest_classes_of_both_sides():
    clean = np.linspace(1, 0, 1000) ** 50
    clean /= clean.sum()
    bars, others = comparison.probability_bars(clean, clean[::-1])
    assert bars[0] == comparison.Bar("class 0", clean[0], 0.0)
    assert comparison.Bar("class 999", 0.0, clean[0]) in bars and others == 1000 - len(bars)
    assert comparison.probability_bars([0.1, 0.2, 0.8, 0.9], [0.1, 0.2, 0.8, 0.9]) is None


def test_sound_plays_as_it_was_and_a_tone_lies_at_its_pitch():
    tone = Audio((0.05 * np.sin(np.arange(8000) * 2 * np.pi / 8)).astype(np.float32), 8000)
    waveform, rate = soundfile.read(io.BytesIO(audio.AudioView().preview(tone)[1]), dtype="float32")
    assert rate == 8000 and np.array_equal(waveform, tone.waveform)
    loudness = audio.spectrogram(tone).astype(int).sum(axis=(1, 2))
    assert 4000 * (1 - loudness.argmax() / len(loudness)) == pytest.approx(1000, abs=40)
    assert [tag for tag, _ in Page(comparison.compared(tone, tone)).tags].count("audio") == 2


record = Fields(text="<script>x</script>", n=3)
record.type_name = "<u>Record"
AWKWARD = [
    None,
    float("nan"),
    "",
    "<script>\0\ud800" * 50_000,
    b"\xff<u>",
    record,
    {"<u>": {"deep": {"er": [record] * 5000}}},
    frozenset({1, "<u>", (2, 3)}),
    list(range(100_000)),
    [np.zeros(3), object()],
    np.zeros((0, 5)),
    np.full((16, 16), np.inf),
    np.ones((3, 9, 9), np.float16),
    np.array([1j] * 20),
    np.array(2.5),
    Audio(np.zeros(0, np.float32), 16_000),
    Audio([0.0], 0),
    Detection((0, float("nan"), 1, 1), "<u>"),
    Unstored("<u>", "private"),
]


def test_any_two_stored_values_can_be_compared():
    stored = [decode(encode(value)) for value in AWKWARD]
    for index, clean in enumerate(stored):
        for perturbed in (decode(encode(clean)), stored[index - 1], stored[index - 7]):
            html = comparison.compared(clean, perturbed)
            assert len(html.encode()) < 100_000
            assert not {"script", "u"} & {tag for tag, _ in Page(html).tags}


def test_a_private_run_shows_verdicts_and_says_why_it_has_no_values(tmp_path):
    run = seta.run(yard(), photos(1), ["gaussian_noise"], [5], workspace=tmp_path, private=True)
    _, whole, calls = views(results_of(run), 0)
    page = Page("".join([whole, *calls]))
    assert "this run is private" in page.text and "needs at least 0.95" in page.text
    assert "Unchanged" not in page.text and "img" not in {tag for tag, _ in page.tags}


def test_a_sample_that_cannot_be_made_again_comes_with_its_notice(tmp_path):
    def darken(sample, severity, rng):
        return sample // 3

    results = results_of(
        seta.run(yard(), photos(1), [darken], [1], workspace=tmp_path, example_megabytes=0)
    )
    for html in (views(results, 0)[1], pair_card(results, 0)):
        assert "'darken' is your own code" in Page(html).text


def test_the_first_violation_of_plain_code_leads_hundreds_of_calls(tmp_path):
    pipeline = seta.Pipeline("loop", source="n")

    @pipeline.watch(relations=[relations.equal()])
    def step(i, n):
        return i >= 400 and n

    @pipeline.main(relations=[relations.equal()])
    def total(n):
        return sum(step(i, n) for i in range(403))

    def more(sample, severity, rng):
        return sample + 1

    results = results_of(seta.run(pipeline, [1], [more], [1], workspace=tmp_path))
    detail, _, calls = views(results, 0)
    shown = calls_to_show(detail)
    assert len(shown) == 4 and re.search("call 401.*first violation", calls[shown[0]])
    marks = {found.get("data-call") for _, found in Page(outline(detail, results.table.graph)).tags}
    assert set(map(str, shown)) <= marks and len(marks) < 300


def test_a_download_lists_every_pair_and_says_which_samples_it_left_out(results, monkeypatch):
    monkeypatch.setattr(selection_archive, "MOST_PAIRS", 2)
    set_remark(results.header.path, 1, ["a", "b"], "=cmd()")
    archive = zipfile.ZipFile(
        io.BytesIO(selection_archive.selection_archive(results, [10000, 1, 2]))
    )
    rows = list(csv.DictReader(io.StringIO(archive.read("pairs.csv").decode("utf-8-sig"))))
    assert [row["pair"] for row in rows] == ["10000", "1", "2"]
    assert (rows[1]["tags"], rows[1]["comment"], rows[1]["sample"][:2]) == (
        '["a", "b"]',
        "'=cmd()",
        "'=",
    )
    saved = np.array(Image.open(archive.open(rows[1]["perturbed_file"])))
    assert np.array_equal(saved, seta.perturb(photo(0), "gaussian_noise", severity=5))
    assert (rows[2]["perturbed_file"], rows[2]["notice"]) == ("", "over the cap of this download")
    assert all(re.fullmatch(r"(\w+/)?[\w+-]+\.\w+", name) for name in archive.namelist())


def test_a_long_caption_runs_towards_the_side_that_has_room():
    def layer(left, label):
        lost = objects.ObjectChange("lost", Detection((left, 50, left + 10, 60), label), None)
        return objects.box_layer([lost], "clean", (100, 100))

    long = "a crossing signal of the old kind"
    assert "from-right" in layer(60, long)
    assert "from-right" not in layer(60, "car") + layer(40, long)

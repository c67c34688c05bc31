import dataclasses
import pickle
import subprocess
import sys
from collections import OrderedDict, namedtuple

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from seta import Audio, Detection, SetaError
from seta.formats.spreadsheet import to_csv
from seta.values.copying import isolated
from seta.values.digest import digest
from seta.values.encoding import Unstored, decode, encode

KEYS = st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.just("$")
DTYPES = st.sampled_from(["u1", "<i8", ">i2", "<f2", "<f8", "?", "<c8"])
LEAVES = (
    KEYS
    | st.floats()
    | st.binary()
    | st.frozensets(KEYS)
    | arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0))
    | arrays.arrays("u1", st.tuples(st.integers(0, 6), st.integers(0, 6), st.just(3)))
    | st.builds(Detection, st.tuples(*[st.floats()] * 4), KEYS, st.floats())
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@quick
@given(VALUES)
def test_values_come_back_as_they_were(value):
    assert digest(decode(encode(value))) == digest(value) == digest(isolated(value))


@quick
@given(VALUES, st.data())
def test_damaged_bytes_give_a_value_or_a_clear_error(value, data):
    stored = bytearray(encode(value))
    stored[data.draw(st.integers(0, len(stored) - 1))] = data.draw(st.integers(0, 255))
    try:
        decode(bytes(stored))
    except SetaError as error:
        assert "damaged" in str(error)


class Plain:
    def __init__(self, field):
        self.field = field


def test_values_that_a_model_could_tell_apart_have_different_digests():
    values = [
        *(
            0,
            0.0,
            -0.0,
            False,
            None,
            "0",
            b"0",
            [0],
            (0,),
            {0},
            [[0]],
            [],
            [[]],
            ["a", "b"],
            ["ab"],
        ),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, OrderedDict(a=1), OrderedDict(a=2)),
        *(
            np.zeros(2),
            np.zeros((1, 2)),
            np.zeros(2, "i8"),
            torch.zeros(2),
            torch.zeros(2).bfloat16(),
        ),
        *(np.ma.array([1], mask=[0]), np.ma.array([1], mask=[1]), Plain(1), Plain(2), len, max),
    ]
    assert len({digest(value) for value in values}) == len(values)
    assert digest(Plain([1])) == digest(Plain([1]))


def test_digests_are_the_same_in_every_process():
    code = "from seta.values.digest import digest; print(digest({'a', 'b', 'c', 'd'}).hex())"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == digest({"d", "c", "b", "a"}).hex()


def test_what_models_return_is_stored_readably():
    result = dataclasses.make_dataclass("Result", ["label", "scores"])
    stored = decode(encode(result(np.int64(3), torch.ones(2, requires_grad=True).bfloat16())))
    assert (stored.type_name, stored["label"], stored["scores"].tolist()) == ("Result", 3, [1, 1])
    assert decode(encode(namedtuple("Point", "x y")(1, 2))) == {"x": 1, "y": 2}
    assert decode(encode(Audio(np.ones(3, "f4"), 8000))).rate == 8000


def test_what_cannot_be_stored_is_described_and_nothing_is_pickled(monkeypatch):
    monkeypatch.setattr(pickle, "dumps", None)
    circle = []
    circle.append(circle)
    assert "nested too deeply" in str(decode(encode(circle)))
    assert isinstance(decode(encode(Plain(1))), Unstored)
    assert "shape (100,)" in decode(encode(np.zeros(100), limit=64)).description
    with pytest.raises(SetaError):
        decode(b'{"$":"array","v":["O",[1],0,0,false]}')


def test_csv_cells_are_never_formulas():
    frame = pd.DataFrame({"=name": ["=1+1", " @x", "fine"], "value": [-1.5, 2, 3]})
    assert to_csv(frame).splitlines() == ["'=name,value", "'=1+1,-1.5", "' @x,2.0", "fine,3.0"]

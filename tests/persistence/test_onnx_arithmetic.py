"""The building blocks of the ONNX graphs, each against NumPy."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from scipy import sparse

from ecoc.persistence._onnx import arithmetic
from ecoc.persistence._onnx.branching import branched
from ecoc.persistence._onnx.graph import Graph
from ecoc.persistence._onnx.writing import Writer

RNG = np.random.default_rng(0)


def model_of(function):
    graph, writer = Graph("t"), Writer(hoist=True)
    output = function(graph.placeholder("x")).name
    nodes = writer.nodes(graph.steps, [output])
    inputs = [helper.make_tensor_value_info("x", TensorProto.DOUBLE, [None, None])]
    outputs = [helper.make_empty_tensor_value_info(output)]
    proto = helper.make_graph(nodes, "test", inputs, outputs, writer.initializers)
    return helper.make_model(proto, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def run(function, x):
    session = onnxruntime.InferenceSession(model_of(function).SerializeToString())
    return session.run(None, {"x": x})[0]


@pytest.mark.parametrize("density", [0, 0.001, 0.03, 0.5])
def test_a_sparse_product(density):
    matrix = sparse.random(300, 200, density, "lil", random_state=0)
    matrix[:, 7] = density > 0.01
    x = RNG.normal(size=(5, 300))
    found = run(lambda x: arithmetic.product(x, matrix.tocsc()), x)
    np.testing.assert_allclose(found, x @ matrix.toarray(), atol=1e-12)


@pytest.mark.parametrize("length", [1, 7, 8, 100])
def test_bisection_counts_ties_as_searchsorted_does(length):
    tables = np.sort(RNG.integers(10, size=(2, length)).astype(float))
    x = np.tile(np.arange(-1, 11, 0.5)[:, None], 2)
    expected = [np.searchsorted(table, x[:, 0], side="right") for table in tables]
    assert run(lambda x: arithmetic.count_at_most(x, tables), x).T.tolist() == [
        *map(list, expected)
    ]


def test_logarithms_keep_their_digits_near_zero_and_far_from_it():
    x = np.logspace(-300, 300, 61)[None]
    np.testing.assert_allclose(run(arithmetic.log1p, x), np.log1p(x), rtol=1e-12)
    np.testing.assert_allclose(run(arithmetic.arcsinh, -x), np.arcsinh(-x), rtol=1e-12, atol=1e-15)


def layers(number):
    """Branches whose constants differ in shape, and which have one of two structures."""
    rng, width = np.random.default_rng(number), 1 + number % 5
    first, second = rng.normal(size=(4, width)), rng.normal(size=(width, 3))
    if number % 2:
        return lambda x: abs(x @ first) @ second + float(number)
    return lambda x: x @ first @ second


@pytest.mark.parametrize("n_samples", [0, 1, 200])
def test_each_sample_takes_its_own_branch(n_samples):
    branches, x = [*map(layers, range(30))], RNG.normal(size=(n_samples, 4))
    choices = RNG.integers(30, size=n_samples)
    found = run(lambda x: branched(branches, x.graph.tensor(choices), x, 3), x)
    expected = [branches[choice](sample) for choice, sample in zip(choices, x, strict=True)]
    np.testing.assert_allclose(found, np.reshape(expected, (-1, 3)))


def test_more_branches_add_no_nodes():
    def n_nodes(n_branches):
        branches = [*map(layers, range(n_branches))]
        model = model_of(lambda x: branched(branches, x.argmax(), x, 3))
        return str(model).count('op_type: "MatMul"')

    assert n_nodes(40) == n_nodes(10) == 4

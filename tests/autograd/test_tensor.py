import copy
import operator
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import minigrad as mg


def leaf(values=(1.0, 2.0)):
    return mg.Tensor(values, requires_grad=True)


def test_importing_needs_numpy_alone():
    code = (
        "import sys, numpy.random; before = set(sys.modules); import minigrad;"
        "new = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(sorted(new - sys.stdlib_module_names - {'numpy'}))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "['minigrad']"


def test_dtypes():
    assert mg.Tensor([1, 2]).dtype == np.int_
    assert leaf([1, 2]).dtype == np.float64
    assert leaf(np.float32([1])).dtype == np.float32
    assert mg.Tensor(np.ones(1, ">f4")).dtype == np.float32
    with pytest.raises(RuntimeError, match="floating-point leaf"):
        mg.Tensor([1]).requires_grad = True


@pytest.mark.parametrize("bad", ["1", [1j], None, {}])
def test_only_real_numbers(bad):
    with pytest.raises(TypeError, match="real numbers"):
        mg.Tensor(bad)


def test_outside_arrays_cannot_reach_the_graph():
    source, factor, rows = np.array([1.0, 2.0]), np.array([3.0, 4.0]), np.array([0, 0])
    x = leaf(source)
    y = (x * x * factor)[rows].sum()
    source[:], factor[:], rows[:], x.numpy()[:] = 0, 0, 1, 0
    y.backward()
    assert x.grad.tolist() == [12, 0]
    for tensor in (x, y, x.grad, x[:1]):
        with pytest.raises(ValueError, match="read-only"):
            tensor.data[...] = 0


def test_update_in_place_under_no_grad():
    x = alias = leaf(np.float32([1, 2]))
    (x * x).sum().backward()
    with mg.no_grad():
        x -= np.array([0.25, 0.25]) * x.grad
    assert x is alias
    assert (x.tolist(), x.dtype, x.requires_grad) == ([0.5, 1], np.float32, True)


@pytest.mark.parametrize(
    "name", ["iadd", "isub", "imul", "itruediv", "ipow", "imatmul"]
)
def test_update_in_place_while_recording_raises(name):
    with pytest.raises(RuntimeError, match="no_grad"):
        getattr(operator, name)(leaf(np.eye(2)), np.ones((2, 2)))


def test_update_in_place_keeps_the_shape():
    x = leaf()
    with mg.no_grad(), pytest.raises(ValueError, match=r"\(2, 2\).*\(2,\)"):
        x += np.ones((2, 2))


def test_a_running_total_is_tracked():
    x, total = leaf(), mg.Tensor(0.0)
    for term in x:
        total += term * term
    total.backward()
    assert x.grad.tolist() == [2, 4]


def test_only_a_leaf_can_be_assigned():
    x = leaf()
    x.data = [3, 4]
    assert (x.tolist(), x.dtype) == ([3, 4], np.float64)
    with pytest.raises(RuntimeError, match="only a leaf"):
        (x * 2).data = [0, 0]
    with pytest.raises(TypeError, match=r"mg\.where"):
        x[0] = 1


def test_assigning_grad():
    x = leaf(np.float32([1, 2]))
    x.grad = np.array([3.0, 4.0])
    assert (x.grad.tolist(), x.grad.dtype) == ([3, 4], np.float32)
    with pytest.raises(ValueError, match="shape"):
        x.grad = np.ones(3)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "matmul"])
def test_an_array_on_the_left_is_tracked(name):
    op, array = getattr(operator, name), np.array([2.0, 3.0])
    assert op(array, leaf()).requires_grad
    assert np.array_equal(op(array, leaf()).data, op(array, np.array([1.0, 2.0])))


@pytest.mark.parametrize(
    ("f", "advice"),
    [
        (np.sin, "mg.sin"),
        (np.abs, "mg.abs"),
        (np.sum, "mg.sum"),
        (lambda x: np.dot(x, x), "mg.matmul"),
        (lambda x: np.concatenate([x, x]), "mg.concatenate"),
        (lambda x: np.where([True, False], x, 0), "mg.where"),
        (np.linalg.norm, "mg.Function"),
        (np.asarray, "mg.stack"),
        (lambda x: mg.Tensor([x[0], x[1]]), "mg.stack"),
        (lambda x: mg.sum([x, x]), "mg.stack"),
        (lambda x: operator.iadd(np.ones(2), x), "mg.add"),
    ],
)
def test_numpy_never_drops_the_graph_silently(f, advice):
    with pytest.raises(TypeError, match=advice):
        f(leaf())


def test_numpy_works_where_no_gradient_is_at_stake():
    assert np.linalg.norm(mg.Tensor([3.0, 4.0])) == 5
    assert np.allclose(leaf(), [1, 2])
    assert np.shape(leaf()) == (2,)
    assert (np.array([1.0, 3.0]) > leaf()).tolist() == [False, True]


def test_python_protocols():
    x = leaf()
    assert (len(x), float(x[1]), int(x[1]), f"{x[1]:.2f}") == (2, 2.0, 2, "2.00")
    assert x[0] < x[1]
    assert x not in (None, "x")
    with pytest.raises(ValueError, match="not one number"):
        bool(x)
    with pytest.raises(TypeError):
        iter(x[0])


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_is_a_leaf_of_its_own(clone):
    x = leaf()
    twin = clone(x)
    (x * twin).sum().backward()
    assert x.grad.tolist() == twin.grad.tolist() == [1, 2]
    with pytest.raises(TypeError, match="would drop its graph"):
        clone(x * 2)


def test_no_grad_ends_with_its_block_and_stays_in_its_thread():
    x, seen = leaf(), []
    with pytest.raises(ZeroDivisionError), mg.no_grad():
        _ = 1 / 0
    assert (x * 2).requires_grad
    with mg.no_grad():
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
        assert not (x * 2).requires_grad
    assert seen == [True]
    assert not mg.no_grad()(mg.exp)(x).requires_grad


METHODS = {
    "clip": (1.2, 1.8),
    "reshape": ((4,),),
    "swapaxes": (0, 1),
    "sum_to": ((2,),),
}
METHODS |= {"expand_dims": (0,), "broadcast_to": ((3, 2, 2),)}


@pytest.mark.parametrize(
    "name", sorted(set(mg.ops.__all__) & set(mg.__all__) & set(dir(mg.Tensor)))
)
def test_a_method_is_its_function(name):
    x, args = leaf([[1.0, 2.0], [4.0, 3.0]]), METHODS.get(name, ())
    assert getattr(x, name)(*args).tolist() == getattr(mg, name)(x, *args).tolist()

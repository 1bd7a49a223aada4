"""Each instruction set that the machine has reaches the optimum."""

import pytest

CERTIFY = """
from linclf import SVC, SVR, _linclf
from numpy.testing import assert_allclose
from convex import PENALISED, assert_certified, make
from problems import KERNELS, convex_problem, large, to_classes
from reference import assert_svc_optimal, assert_svr_optimal, dense, gram

cases = [("narrow", 150, kernel) for kernel in KERNELS]
cases += [(shape, 2100, "rbf") for shape in ["narrow", "cached", "wide_csr"]]
for shape, n, kernel in cases:
    X, target = large(shape, n)
    y, params = to_classes(target), KERNELS[kernel]
    K = gram(X, X, **params)
    assert_svc_optimal(SVC(**params).fit(X, y), K, y)
    model = SVR(**params).fit(X, target)
    assert_svr_optimal(model, K, target)
    expected = K[:, model.support_] @ dense(model.dual_coef_)[0] + model.intercept_
    assert_allclose(model.predict(X), expected, atol=1e-3)
for name in PENALISED:
    for shape, k in [("small", 3), ("tall_float32", 2), ("wide_csr", 2)]:
        assert_certified(make(name), *convex_problem(shape, k))
print(_linclf.simd_level())
"""


@pytest.mark.parametrize(
    ("cap", "allowed"), [("avx2", {"avx2", "neon", "baseline"}), ("baseline", {"neon", "baseline"})]
)
def test_capped_level(run_python, cap, allowed):
    assert run_python(CERTIFY, LINCLF_SIMD=cap) in allowed


def test_widest_level(run_python):
    assert run_python(CERTIFY) in {"avx512", "avx2", "neon", "baseline"}

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

# demo.py is a race against scikit-learn, too slow to run here.
EXAMPLES = sorted(
    path for path in (Path(__file__).parents[1] / "examples").glob("*.py") if path.stem != "demo"
)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_runs_and_draws(path, monkeypatch):
    plt.switch_backend("Agg")
    plt.close("all")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    runpy.run_path(str(path), run_name="__main__")
    assert any(ax.has_data() for ax in plt.gcf().axes)
    plt.close("all")

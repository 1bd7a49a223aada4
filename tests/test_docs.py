"""The manual's code runs, its links lead somewhere, and its index is complete.

The examples in docstrings are run by test_ecosystem.py and test_plot.py.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import linclf

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_BLOCK = re.compile(r"^```(?:python|py)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)")


def code_of(page):
    """Return the page's Python blocks as one script, each at its own line numbers."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in PYTHON_BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.fixture
def pyplot(tmp_path, monkeypatch):
    """Draw off screen, with an empty working directory."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("Agg")
    monkeypatch.chdir(tmp_path)
    yield pyplot
    pyplot.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_of(page) and page.stem != "dask"], ids=lambda p: p.name
)
@pytest.mark.usefixtures("pyplot")
def test_page_runs(page):
    exec(compile(code_of(page), str(page), "exec"), {"__name__": "__main__"})


def test_dask_page_runs(tmp_path):
    pytest.importorskip("distributed")
    code = code_of(ROOT / "docs" / "dask.md")
    assert code
    # With -c, as in a notebook, there is no main file for spawned workers to run again.
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    prose = PYTHON_BLOCK.sub("", page.read_text(encoding="utf-8"))
    assert [link for link in LOCAL_LINK.findall(prose) if not (page.parent / link).exists()] == []


def test_api_index_lists_every_public_name():
    index = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in linclf.__all__ if not re.search(rf"[`.]{name}[`(]", index)] == []

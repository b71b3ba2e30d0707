"""Which edits change the key of a stored result, on a copy of the source."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ilb.io.source_code import code_hash, reread_sources, syntax_hash

ROOT = Path(__file__).parents[2]
KEYS = """
import json
from ilb.bench.plan.compose import plan
from ilb.bench.store.versions import result_keys
from ilb.plugins.catalog import Catalog

[job] = plan(["methods=[lp_time,top_arm,mine]"], False, Catalog.open(["own"])).jobs
print(json.dumps(result_keys(job)))
"""
BORROWER = "import ilb\nfrom ilb import Guo\nclass Mine(ilb.TopArm): ...\n"


@pytest.mark.slow
def test_a_key_changes_with_the_code_that_its_method_uses_and_no_other(tmp_path):
    for folder in ("ilb", "conf"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "own/methods").mkdir(parents=True)
    (tmp_path / "own/methods/mine.yaml").write_text("_target_: borrower.Mine\n")
    (tmp_path / "borrower.py").write_text(BORROWER)

    def keys():
        return json.loads(subprocess.check_output([sys.executable, "-c", KEYS], cwd=tmp_path))

    before = keys()
    for path in (tmp_path / "borrower.py", *tmp_path.glob("ilb/**/*.py")):
        path.write_bytes(b"# edited\n" + path.read_bytes().replace(b'"""', b'"""Edited. ', 1))
    assert keys() == before
    for files, expected in (
        (["inverse/programs.py", "inverse/estimators/auto.py", "pac/trial.py", "cli/run.py"], {"lp_time"}),
        (["inverse/estimators/top_arm.py"], {"top_arm", "mine"}),
        (["inverse/estimators/guo.py"], {"mine"}),
        (["bench/tasks/inverse.py"], {"lp_time", "top_arm", "mine"}),
        (["bench/run/worker.py"], {"lp_time", "top_arm", "mine"}),
    ):
        for name in files:
            path = tmp_path / "ilb" / name
            path.write_bytes(path.read_bytes() + b"EDITED = True\n")
        after = keys()
        assert {method for method in after if after[method] != before[method]} == expected
        before = after


@pytest.mark.parametrize(
    ("line", "used"),
    [
        ("from . import SCALE", "here/hashed/__init__.py"),
        ("import hashed.mine", "here/hashed/__init__.py"),
        ("def later():\n    from toolbox.sums import add", "elsewhere/toolbox/deep.py"),
    ],
)
def test_a_hash_follows_imports_into_packages_and_other_folders(tmp_path, monkeypatch, line, used):
    files = {
        "here/hashed/__init__.py": "SCALE = 1",
        "here/hashed/mine.py": line,
        "here/hashed/unused.py": "",
        "elsewhere/toolbox/sums.py": "from .deep import add",
        "elsewhere/toolbox/deep.py": "add = sum",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for folder in ("here", "elsewhere"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    for module in ("hashed", "hashed.mine"):
        monkeypatch.delitem(sys.modules, module, raising=False)

    def after_editing(name):
        (tmp_path / name).write_text(files[name] + "\nEDITED = True")
        reread_sources()
        return code_hash("hashed.mine")

    reread_sources()
    assert code_hash("hashed.mine") == after_editing("here/hashed/unused.py") != after_editing(used)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("def f():\n    pass", 'def f():\n    """Says so."""  # why', True),
        ("class A:\n    x = 1", 'class A:\n    "Old."\n    x = (1)\n    "Of x."', True),
        ("f('a', 1_000)", 'f(\r\n    "a",\r\n    1000,\r\n)', True),
        ("x = 0", "x = 0.0", False),
        ("x = 0", "x = False", False),
        ("x = ''", "x = None", False),
        ("x = 'a'", "x = 'b'", False),
        ("x[1:]", "x[:1]", False),
        ("f(g(a), b)", "f(g(a, b))", False),
        ("if a:\n    b\nc", "if a:\n    b\n    c", False),
        ("if a:\n    b", "if a:\n    pass\nelse:\n    b", False),
        ("def f(*, a=1, b): ...", "def f(*, a, b=1): ...", False),
        ("from . import a", "from .. import a", False),
        ("f'{a}'", "f'{a!r}'", False),
    ],
)
def test_only_the_code_counts(one, other, same):
    assert (syntax_hash(ast.parse(one)) == syntax_hash(ast.parse(other))) == same


def test_a_hash_is_the_same_on_every_python():
    source = "class A:\n    def f(self, x=0):\n        return f'{x:>{x}} é' 'b', lambda: {**x}"
    assert syntax_hash(ast.parse(source))[:16] == "1782c9c305f27406"

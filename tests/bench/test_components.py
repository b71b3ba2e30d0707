import sys

import pytest
from hydra.utils import instantiate

from ilb import InputError
from ilb.bench.plan.compose import plan
from ilb.bench.store.versions import result_keys
from ilb.plugins.catalog import Catalog, load_method
from ilb.plugins.components import Component

OUTER = """
from dataclasses import dataclass
import ilb

@dataclass
class Blend:
    parts: object = None

    @classmethod
    def make(cls, parts):
        return cls(parts)

    def __call__(self, log, best, given):
        return ilb.Estimate(self.parts["first"].weight * log.arms[0])

class Timed:
    phases = 3

    def __init__(self, **settings):
        pass
"""
INNER = "from dataclasses import dataclass\n@dataclass\nclass Part:\n    weight: float = 1.0\n"
BLEND = """
_target_: outer.Blend.make
parts:
  first: {_target_: inner.Part, weight: 2}
  spare: [{_target_: numpy.array, _args_: [[1]]}]
"""
PART = {"_target_": "inner.Part", "weight": 2.0}


@pytest.fixture
def write(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    write("outer.py", OUTER)
    write("inner.py", INNER)
    write("conf/methods/blend.yaml", BLEND)
    monkeypatch.syspath_prepend(tmp_path)
    yield write
    for name in ("outer", "inner", "package"):
        sys.modules.pop(name, None)


def built(node):
    return Component.from_node("method.mine", "mine", node).checked().build()


@pytest.mark.parametrize(
    "settings",
    [
        {"parts": PART},
        {"parts": [1, {"deep": [PART], "task": "kept"}]},
        {"parts": {"_target_": "outer.Blend", "parts": PART}},
        {"_args_": [PART]},
        {"parts": PART, "_recursive_": False},
        {"parts": {"_target_": "outer.Blend", "_recursive_": False, "parts": PART}},
        {"parts": {"_target_": "builtins.dict", "default": 1}},
        {"parts": {"_target_": "os.path.join", "_args_": ["a", "b"]}},
    ],
)
def test_a_component_is_what_hydra_builds(settings, write):
    node = {"_target_": "outer.Blend.make", "_convert_": "all", **settings}
    assert built(node) == instantiate(node)


def test_a_nested_partial_waits_for_its_arguments(write):
    blend = built({"_target_": "outer.Blend", "parts": {"_target_": "inner.Part", "_partial_": True}})
    assert blend.parts(3).weight == 3


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (PART | {"wait": 1}, "unknown key method.mine.parts.0.wait"),
        (PART | {"weight": "much"}, "method.mine.parts.0.weight=much"),
        (PART | {"_convert_": "none"}, "plain lists and dicts"),
        (PART | {"_args_": 1}, "_args_ must be a list"),
        ({"_target_": "inner.Part.make"}, "inner.py has no Part.make"),
        ({"_target_": "inner.Part.weight"}, "neither a class nor a function"),
        ({"_target_": "package.broken.Part"}, "cannot import package.broken: .*'absent'"),
    ],
)
def test_a_bad_nested_target_is_named(parts, message, write):
    write("package/broken.py", "import absent")
    with pytest.raises(InputError, match=message):
        built({"_target_": "outer.Blend", "parts": [parts]})


def test_a_nested_setting_can_be_swept(write, tmp_path):
    assert load_method("blend", folders=[tmp_path / "conf"]).parts["first"].weight == 2
    line = ["methods=blend", "method.blend.parts.first.weight=3,3.0,4"]
    jobs = plan(line, True, Catalog.open([tmp_path / "conf"])).jobs
    assert [job.methods["blend"].build().parts["first"].weight for job in jobs] == [3, 3, 4]
    assert result_keys(jobs[0]) == result_keys(jobs[1]) != result_keys(jobs[2])
    assert jobs[0].methods["blend"].modules == ("outer", "inner", "numpy")


def test_an_edit_to_a_nested_target_outdates_its_results(write, shell):
    command = "run --config-dir conf methods=[blend,top_arm] d=3 phases=3 trials=1 n_jobs=1"
    shell(command)
    write("inner.py", INNER.replace("1.0", "5.0"))
    assert "1 of 2 results are stored" in shell(f"{command} backend=dask").stderr


@pytest.mark.parametrize(("setting", "rounds"), [("phases: ${phases}", None), ("", 100_000)])
def test_the_yaml_says_whether_a_demonstrator_is_phased(setting, rounds, write, tmp_path):
    write("conf/demonstrator/timed.yaml", f"_target_: outer.Timed\n{setting}")
    [job] = plan(["demonstrator=timed"], catalog=Catalog.open([tmp_path / "conf"])).jobs
    assert job.axes["T"] == rounds


def test_a_users_file_wins_over_a_built_in(write, tmp_path, caplog):
    write("conf/demonstrator/ucb.yaml", "_target_: outer.Timed")
    write("conf/methods/guha.yaml", BLEND)
    [job] = plan(["demonstrator=ucb", "methods=guha"], catalog=Catalog.open([tmp_path / "conf"])).jobs
    assert (job.components["demonstrator"].target, job.components["demonstrator"].settings) == (
        "outer.Timed",
        {},
    )
    assert job.methods["guha"].target == "outer.Blend.make"
    assert "ucb.yaml is used in place of the built-in ucb" in caplog.text

    write("other/methods/guha.yaml", BLEND)
    with pytest.raises(InputError, match="guha is taken"):
        Catalog.open([tmp_path / "conf", tmp_path / "other"])

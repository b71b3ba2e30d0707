"""Every study's real config, trials and analysis, on one trial of the first two values of each sweep."""

import ast
import json
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ilb
from benchmarks import __main__ as runner
from benchmarks import pages, trials
from benchmarks.common.claims import HOLDS
from benchmarks.configs import read
from benchmarks.parts.rage import Rage
from benchmarks.ratings import inputs as ratings
from ilb import Environment, InputError
from ilb.bench.plan.compose import plan

ROOT = Path(__file__).parents[2]


def findings_in(results):
    return json.loads((results / "findings.json").read_bytes())


def shortened(name):
    grids = read(f"conf/experiment/{name}.yaml")["grids"]
    return "grids=" + json.dumps([re.sub(r"(=[^\s,\[]+,[^\s,]+),\S+", r"\1", grid) for grid in grids])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("studies")
    shutil.copy(ROOT / "dvc.yaml", made)
    shutil.copy(ROOT / "README.md", made)
    for name in trials.names():
        (made / "benchmarks" / name).mkdir(parents=True)
        shutil.copy(ROOT / "benchmarks" / name / "README.md", made / "benchmarks" / name)
    (made / ratings.LOCAL).mkdir()
    rng = np.random.default_rng(0)
    for name in ("ml-latest-small", "amazon-music-2014"):
        lines = (f"u{user},i{item},{rng.integers(1, 6)}\n" for user in range(30) for item in range(40))
        (made / ratings.LOCAL / f"{name}.csv").write_text("user,item,rating\n" + "".join(lines))
    return made


@pytest.fixture
def smoke(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(name):
        results = folder / "benchmarks" / name / "results"
        if not results.exists():
            assert runner.run(name, [shortened(name), "trials=1", "n_jobs=1"], views=False).problems == []
        return results

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", trials.names())
def test_a_study_runs_and_tests_its_claims(name, smoke, folder):
    results = smoke(name)
    findings = findings_in(results)
    # The cut-down run tests each claim that the full run has published.
    published = ROOT / "benchmarks" / name / "results"
    if published.exists():
        statements = [
            {claim["statement"] for claim in f["claims"]} for f in (findings, findings_in(published))
        ]
        assert statements[0] >= statements[1]
    for claim in findings["claims"]:
        # One trial shows nothing, unless the figure is exact.
        assert claim["verdict"] != HOLDS, claim["statement"]
        assert any(measured != "–" for _, measured, *_ in claim["cases"]), claim["statement"]
    for table in findings["tables"]:
        assert {len(row) for row in table["rows"]} == {len(table["header"])}
    assert findings["figures"]
    for figure in findings["figures"]:
        assert len(Image.open(results / "figures" / f"{figure}.png").getcolors()) > 20
    for file in (*results.glob("*.*"), folder / "results" / name / "study.csv"):
        assert str(folder) not in file.read_text("utf-8")
        assert str(ROOT) not in file.read_text("utf-8")


@pytest.mark.slow
def test_the_pages_show_every_claim_and_their_links_lead_somewhere(smoke, folder):
    claims = [claim for name in trials.names() for claim in findings_in(smoke(name))["claims"]]
    pages.main()
    text = {name: (folder / "docs" / name).read_text("utf-8") for name in ("claims.md", "results.md")}
    assert text["claims.md"].count("\n### ") == len(claims)
    assert all(claim["statement"] in text["claims.md"] for claim in claims)
    assert text["results.md"].count("\n## ") == len(trials.names())
    for name, page in text.items():
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((\S+?)\)", page)):
            assert any((root / "docs" / (target or name)).resolve().is_file() for root in (folder, ROOT)), (
                target
            )
            if anchor:
                linked = text.get(target or name) or (ROOT / "docs" / target).read_text("utf-8")
                headings = re.findall(r"^#+ (.*)", linked, re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_has_the_published_figures(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = Path("README.md").read_text("utf-8")
    assert pages.readme(text, list(pages.read_studies())) == text
    assert "`guha_" in text[text.index(pages.START) : text.index(pages.END)]


def test_the_demo_study_is_ilb_run_with_no_arguments():
    [ours], [default] = plan(["experiment=demo"]).jobs, plan([]).jobs
    assert (ours.axes, ours.methods, ours.trials) == (default.axes, default.methods, default.trials)


def test_rage_as_a_demonstrator_explores_and_then_keeps_to_the_best_arm():
    arms, rng = np.array([[0.0, 1.0], [1.0, 0.0], [-0.6, -0.8]]), np.random.default_rng(0)
    environment = Environment(arms @ [0.9, 0.1], 0.2, rng)
    Rage(delta=0.01, noise=0.2).play(arms, environment, 10**6, rng)
    log = environment.log(arms)
    pulled, counts = log.pulled, log.counts
    assert counts.sum() == 10**6
    assert len(set(pulled)) > 1
    assert (pulled[-1], counts[-1] > 9 * 10**5) == (1, True)


def test_only_a_set_without_a_local_file_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings.LOCAL.mkdir(parents=True)
    (ratings.LOCAL / "ml-latest-small.csv.gz").touch()
    fetched = []
    monkeypatch.setattr(ratings, "download", lambda name: fetched.append(name) or True)
    assert ratings.overrides() == [f"instance.path={ratings.LOCAL}/ml-latest-small.csv.gz,amazon-music-2014"]
    assert fetched == ["amazon-music-2014"]

    monkeypatch.setattr(ratings, "download", lambda name: False)
    with pytest.raises(InputError, match=r"save the ratings as .*amazon-music-2014\.csv"):
        ratings.overrides()


@pytest.mark.slow
def test_failed_trials_leave_the_results_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    stage = partial(runner.run, views=False)
    assert trials.main(["demo", "trials=0"], stage, "") == 2
    assert (
        trials.main(["demo", "trials=1", "n_jobs=1", "methods=[top_arm]", "time_limit=1e-6"], stage, "") == 1
    )
    assert "demo: 1 result(s) failed" in capsys.readouterr().err
    assert not Path("benchmarks").exists()
    assert not Path("results/demo/study.csv").exists()


def test_the_studies_import_at_most_eight_private_modules():
    modules = set()
    for path in (ROOT / "benchmarks").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    place = ROOT.joinpath(*node.module.split("."), alias.name)
                    public = node.module == "ilb" and alias.name in ilb.__all__
                    is_module = not public and (place.is_dir() or place.with_suffix(".py").is_file())
                    modules.add(f"{node.module}.{alias.name}" if is_module else node.module)
    private = {name for name in modules if name.startswith("ilb.")} - {"ilb.testing"}
    assert 0 < len(private) <= 8, sorted(private)


@pytest.mark.slow
def test_every_shipped_experiment_can_be_planned_from_a_wheel(wheel, tmp_path):
    """Planning imports and builds every component. The ratings are the user's to download."""
    (tmp_path / "r.csv").write_text(
        "user,item,rating\n" + "".join(f"{k % 9},{k // 9},3\n" for k in range(81))
    )
    program = """
import sys
sys.path[:] = [sys.argv[1], *(p for p in sys.path if p != sys.argv[2])]
import ilb
from ilb.bench.plan.compose import plan
from ilb.plugins.catalog import Catalog
assert ilb.__file__.startswith(sys.argv[1])
for name in Catalog().files("experiment"):
    for job in plan([f"experiment={name}", *["instance.path=r.csv"] * (name == "ratings")]).jobs:
        [part.locate() for part in (*job.components.values(), *job.methods.values())]
words = ["task=pac", "instance.m=4", "methods=[control_hasty]", "trials=1", "n_jobs=1"]
assert not ilb.run(words, views=False).problems
assert sys.modules["benchmarks.parts.hasty"].__file__.startswith(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", program, wheel, ROOT], cwd=tmp_path, check=True)

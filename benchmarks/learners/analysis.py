"""Every estimator against every demonstrator, with coverage, and the demonstrators' variants."""

from benchmarks.common.claims import Case, Claim, Rule
from benchmarks.common.findings import Findings, Headline, Study, Table
from benchmarks.common.headlines import against_strongest, with_rewards
from benchmarks.common.measures import along, mean, ratio, share, where
from benchmarks.common.panels import ERROR, against_axis
from benchmarks.common.text import LEARNERS, by_method, cell, interval, learner
from benchmarks.common.theory import AGAINST_FORWARD
from benchmarks.configs import read
from ilb.bench.store.results import Result, spell
from ilb.bench.views.report.plots import Plot

LINEAR = ("phased_elimination", "linucb", "thompson")


def analyse(study: Study) -> Findings:
    order = list(LEARNERS.values())
    results = sorted(study.results, key=lambda r: (order.index(learner(r)), r.axes.get("instance.arms", 0)))
    plain = [result for result in results if not _variant(result)]
    variants = [result for result in results if _variant(result)]
    full = [result for result in plain if "guo" in result.methods]
    most = max(result.axes.get("instance.arms", 0) for result in plain)
    sweeps = [along(where(plain, demonstrator=name, instance__arms=most), "T") for name in LINEAR]
    panels = [
        against_axis(f"{learner(s[0])}, {most:,} arms, d = {s[0].axes['d']}", s, "T") for s in sweeps if s
    ]
    tables = [
        by_method(
            "Final relative error. A dash is a method that does not apply or gives no estimate.",
            {learner(r): r for r in full},
        ),
        Table(
            "`auto` against the references (median ratios of errors), and its 90% intervals.",
            ["Learner", "Arms", "T", "`auto` / `forward`", "`auto` / `guo`", "Coverage", "Interval width"],
            [_references(result) for result in plain],
        ),
        Table(
            "Variants, and the share of logs that `auto` answers. `uniform=1` chooses at random.",
            [
                "Learner",
                "Arms",
                "T",
                "Variant",
                "Answered",
                "`auto`",
                "Coverage",
                "`lp_unified`",
                "`forward`",
            ],
            [_robustness(result) for result in variants],
        ),
    ]
    unified = Claim(
        "inverse",
        "Section 6.2",
        "One estimator (`lp_unified`) works for both Phased Elimination and LinUCB.",
        "median ratio of its final relative error to that of `top_arm`, which uses only the most pulled arm",
        Rule.BELOW,
        AGAINST_FORWARD,
        [
            Case(
                ", ".join(_setting(result, named=True)),
                ratio(result, "lp_unified", "top_arm"),
                1,
                ratio(result, "lp_unified", "forward"),
            )
            for result in plain
            if result.axes["demonstrator"] in LINEAR[:2] and (result in full or result.axes["T"] == 10**5)
        ],
    )
    gaps = [
        gap for result in where(plain, demonstrator="linucb") if (gap := ratio(result, "auto", "forward"))
    ]
    return Findings(
        ("auto / forward, worst LinUCB", max(gaps, default=None)),
        {"Error against the length of the log.": Plot("error", "rounds in the log", ERROR, panels)},
        tables,
        [unified],
        [_readme(result) for result in where(full, demonstrator="linucb")],
    )


def _readme(result: Result) -> Headline:
    what = f"Relative error under LinUCB, {result.axes['T']:,} rounds"
    return against_strongest(what, [result], "auto", beside=with_rewards([result]))


def _variant(result: Result) -> str:
    """The demonstrator's settings that are not its defaults."""
    defaults = read(f"conf/demonstrator/{result.axes['demonstrator']}.yaml")
    settings = {name: result.axes.get(f"demonstrator.{name}", value) for name, value in defaults.items()}
    return " ".join(f"`{name}={spell(value)}`" for name, value in settings.items() if value != defaults[name])


def _setting(result: Result, named: bool = False) -> list[str]:
    axes = result.axes
    arms = f"{axes.get('instance.arms', axes['d']):,}" + " arms" * named
    return [
        learner(result),
        arms,
        "T = " * named + spell(axes["T"]) if axes["T"] else f"{axes['phases']} phases",
    ]


def _references(result: Result) -> list[str]:
    figures = ratio(result, "auto", "forward"), ratio(result, "auto", "guo"), mean(result, "auto", "coverage")
    return [*_setting(result), *map(interval, figures), cell(result, "auto", "interval_width")]


def _robustness(result: Result) -> list[str]:
    return [
        *_setting(result),
        _variant(result),
        interval(share(result, "auto", lambda row: row["status"] == "ok")),
        cell(result, "auto"),
        interval(mean(result, "auto", "coverage")),
        cell(result, "lp_unified"),
        cell(result, "forward"),
    ]

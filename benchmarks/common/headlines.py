"""Rows of the README: one of ilb's methods beside its strongest rival, whoever wins."""

from collections.abc import Iterable, Sequence

from benchmarks.common.findings import Headline
from benchmarks.common.measures import Key, median, rows
from benchmarks.common.text import span
from ilb.bench.store.results import Result

# ilb's own methods and their parts are no rivals to each other.
OWN = ("auto", "auto_no_mu", "cuts", "switches", "choices", "smooth", "anytime", "anytime_linear")


def strongest(result: Result, rivals: Sequence[str] | None = None) -> str | None:
    """The best of `rivals` in the suite's own ranking, in which a trial with no answer counts as the worst.

    By default every method is a rival, but for ilb's own, the references and the controls.
    """
    if rivals is None:
        others = (name for name, method in result.methods.items() if not method.is_reference)
        rivals = [name for name in others if name not in OWN and not name.startswith("control_")]
    return next((method.name for method in result.ranking if method.name in rivals and method.value), None)


def against_strongest(
    what: str,
    results: Iterable[Result],
    ours: str,
    key: Key | None = None,
    rivals: Sequence[str] | None = None,
    beside: str = "",
) -> Headline:
    """The range of the medians of `key` over these settings, each of which has a strongest rival of its own.

    `key` changes what is shown, such as samples over their bound. The task's metric decides who leads.
    """
    results = [result for result in results if ours in result.methods]
    best = [(result, name) for result in results if (name := strongest(result, rivals))]
    leads = sum(result.methods[ours].standing < result.methods[name].standing for result, name in best)
    return Headline(
        what,
        _entry([(result, ours) for result in results], key),
        _entry(best, key),
        f"{leads} of {len(best)}" if best else "",
        beside,
    )


def with_rewards(results: Iterable[Result]) -> str:
    return f"{span(median(result, 'forward') for result in results)} with the rewards in hand"


def _entry(picks: Sequence[tuple[Result, str]], key: Key | None) -> str:
    """Who they are and what they see, their scores, and the share of trials that those rest on."""
    if not picks:
        return "–"
    names = " or ".join(sorted({_named(result, name) for result, name in picks}))
    answered = sum(result.methods[name].counts["ok"] for result, name in picks)
    trials = sum(len(rows(result, name)) for result, name in picks)
    scores = span(median(r, name, key) if key else r.methods[name].value for r, name in picks)
    return f"**{scores}** for {names}; {answered} of {trials} answered"


def _named(result: Result, name: str) -> str:
    # In the PAC rows no method sees more than the problem gives to all.
    sees = result.methods[name].sees if result.axes["task"] == "inverse" else ""
    return f"`{name}`" + f" (also sees {sees})" * bool(sees)

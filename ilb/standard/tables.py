"""A leaderboard as tables: for the terminal, for a paper and for the docs."""

import re
import textwrap
from typing import TYPE_CHECKING

from ilb.bench.store.statistics import Interval
from ilb.display.latex import escaped
from ilb.display.tables import text_table
from ilb.display.text import visible
from ilb.standard.suites import SEED

if TYPE_CHECKING:
    from ilb.standard.leaderboard import Leaderboard, Standing

Columns = dict[str, list[str]]
WIDTH = 100
SEES, OTHER_TRIALS = "*", "+"


def label(standing: "Standing", own: str = "yours") -> str:
    """No method of the folder's can pass for a reference, whatever its name."""
    entrant = standing.entrant
    marks = SEES * bool(entrant.sees) + OTHER_TRIALS * bool(standing.other_trials)
    source = own + f", seed {entrant.seed}" * (entrant.seed != SEED)
    return entrant.method + marks + ("" if standing.is_reference else f" ({source})")


def ranking(board: "Leaderboard", own: str = "yours") -> Columns:
    standings = board.standings
    columns = {
        "rank": [str(board.rank(standing) or "-") for standing in standings],
        "method": [label(standing, own) for standing in standings],
        "score": [_number(standing.score.value) for standing in standings],
        "95% interval": [_span(standing.score) for standing in standings],
        "answered": [_share(standing.answered) for standing in standings],
    }
    if board.suite.baseline is None:
        columns["wrong"] = [f"{s.wrong}/{sum(map(len, s.ratios))}" for s in standings]
    return columns


def families(board: "Leaderboard") -> Columns:
    standings = board.standings
    return {name: [_number(s.families[name].value) for s in standings] for name in standings[0].families}


def notes(board: "Leaderboard", own: str = "yours") -> list[str]:
    """What the score is, and a sentence for each mark."""
    suite, seen, rest = board.suite, {}, []
    for standing in board.standings:
        name = label(standing, own)
        if standing.entrant.sees:
            seen[name] = ", ".join(standing.entrant.sees)
        if standing.other_trials:
            rest.append(f"{name} {standing.other_trials}. It takes no other method's rank.")
        if standing.unranked:
            rest.append(f"{name} is not ranked: it was {standing.unranked}.")
    marked = "; ".join(f"{name} sees {facts}" for name, facts in seen.items())
    return [
        f"ilb's {suite.title}, has {len(suite.tasks)} tasks. The score is the interquartile mean of the "
        f"{suite.ratio}; lower is better. {suite.unanswered} counts as {suite.worst}.",
        *([f"A {SEES} marks a method that sees more than the others: {marked}."] if seen else []),
        *rest,
    ]


def text(board: "Leaderboard") -> str:
    overall = ranking(board)
    blocks = [
        text_table(overall, {"method"}),
        [
            "Score by family of tasks:",
            *text_table({"method": overall["method"]} | families(board), {"method"}),
        ],
        *(_chances(board, standing) for standing in board.standings if not standing.is_reference),
        [line for note in notes(board) for line in textwrap.wrap(visible(note), WIDTH)],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks)


def latex(board: "Leaderboard") -> str:
    """The notes come with the tables, so that a mark cannot lose its meaning on the way to a paper."""
    overall, remarks = ranking(board, "ours"), escaped(" ".join(notes(board, "ours")))
    parts = [
        _tabular(overall),
        _tabular({"method": overall["method"]} | families(board)),
        rf"{{\footnotesize\noindent {remarks}\par}}",
    ]
    return "% Needs \\usepackage{booktabs,graphicx}.\n" + "\n\\par\\medskip\n".join(parts) + "\n"


def _tabular(columns: Columns) -> str:
    """It shrinks if it is wider than the line."""
    rows = (columns, *zip(*columns.values(), strict=True))
    heading, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    alignment = "".join("l" if name == "method" else "r" for name in columns)
    lines = [
        r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
    ]
    return "\n".join(lines)


def markdown(board: "Leaderboard") -> str:
    overall = ranking(board)
    tables = _markdown_table(overall), _markdown_table({"method": overall["method"]} | families(board))
    first, *rest = map(_literal, notes(board))
    return "\n\n".join([first, tables[0], *rest, "The score in each family of tasks:", tables[1]]) + "\n"


def _markdown_table(columns: Columns) -> str:
    rule = ["---" if heading == "method" else "--:" for heading in columns]
    rows = (columns, rule, *zip(*columns.values(), strict=True))
    return "\n".join(f"| {' | '.join(map(_literal, row))} |" for row in rows)


def _literal(words: str) -> str:
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", visible(words))


def _chances(board: "Leaderboard", ours: "Standing") -> list[str]:
    chances = {label(other): board.chance(ours, other) for other in board.standings if other is not ours}
    columns = {
        "rival": list(chances),
        "chance": [f"{chance.value:.2f}" for chance in chances.values()],
        "95% interval": [f"{chance.low:.2f} to {chance.high:.2f}" for chance in chances.values()],
    }
    title = f"The chance that {visible(label(ours))} beats each rival, on a random task:"
    return [title, *text_table(columns, {"rival"})]


def _number(value: float) -> str:
    """Three digits, and no exponent."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _span(interval: Interval) -> str:
    return f"{_number(interval.low)} to {_number(interval.high)}"


def _share(value: float) -> str:
    """100% is kept for a method that answered every trial."""
    return f"{value if value == 1 else min(value, 0.99):.0%}"

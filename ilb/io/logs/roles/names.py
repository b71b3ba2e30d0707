"""The column names that ilb knows. A name is a hint, and never proof."""

import re
from collections.abc import Sequence

from ilb.errors import option
from ilb.io.tables import Column
from ilb.io.tables.table import listed

_THINGS = ("action", "item", "product", "movie", "article", "variant", "option", "choice", "ad", "creative")
_SUFFIXES = ("", "id", "index", "idx", "name", "no", "number", "key")
_CHOSEN = ("chosen", "pulled", "selected", "played", "recommended", "shown")

# In order of preference.
ARM = (
    frozenset(
        {"arm" + end for end in _SUFFIXES} | {f"{verb}arm{end}" for verb in _CHOSEN for end in ("", "id")}
    )
    | {f"arm{verb}" for verb in _CHOSEN},
    frozenset({thing + end for thing in _THINGS for end in _SUFFIXES} | {"sku", "asin", "recommendation"})
    | {f"{verb}{thing}{end}" for verb in _CHOSEN for thing in _THINGS for end in ("", "id")},
)
# An arms table's ids may be called these. In a log they are as likely to be an event's.
ID = ("id", "key", "name", "label")
COUNT = frozenset({"count", "counts", "pulls", "npulls", "numpulls", "pullcount", "repeats", "runlength"})
LOOSE_COUNT = frozenset({"n", "times", "frequency", "freq", "impressions", "plays", "num", "cnt", "rounds"})
ROUND = frozenset(
    {name + end for name in ("round", "step", "timestep", "iteration") for end in _SUFFIXES}
    | {"t", "iter", "turn", "seq", "sequence"}
)
STAMP = frozenset({
    "time", "timestamp", "ts", "datetime", "date", "unixtime", "timeutc", "timestamputc", "timestampms",
    "timems", "eventtime", "eventtimestamp", "eventdate", "eventts", "createdat", "loggedat", "pulledat",
    "servedat",
})  # fmt: skip
# These may as well be how long a round took.
DURATION = frozenset({"time", "timems"})
# These set the order only if no column above does, and only if they leave no doubt.
LOOSE_TIME = frozenset({"trial", "day", "epoch", "period", "order", "when", "tick"})
REWARD = frozenset(
    {"reward", "meanreward", "truereward", "expectedreward", "avgreward", "truemean", "mu", "truemu"}
)
# What a log records about a round besides the arm.
OUTCOME = REWARD | {
    "click", "clicked", "clicks", "conversion", "converted", "rating", "score", "regret", "cost", "loss", "y",
    "propensity", "propensityscore", "pscore", "probability", "prob", "position", "rank", "phase", "seed",
    "user", "userid", "session", "sessionid", "eventid", "requestid", "run", "outcome", "rewards", "latency",
}  # fmt: skip


def _with_ids(*names: str) -> frozenset[str]:
    return frozenset(name + end for name in names for end in (*_SUFFIXES, "nr", "num"))


# These number the rounds, and so start again in each session.
COUNTER = ROUND | _with_ids("trial")
# Each value of these is a run of the learner.
SESSION = _with_ids(
    "session", "subject", "subj", "participant", "block", "run", "episode", "game", "seed", "replicate"
)
VISIT = _with_ids("session", "block", "episode")
# One learner may serve them all, so these mark sessions only if the rounds start again with them.
PERSON = {"id", "pid", "sid"} | _with_ids(
    "user", "person", "respondent", "resp", "individual", "customer", "household", "player", "agent", "sub"
)

# The parts of a table with a row per candidate.
OFFER = {"chid", "choiceid"} | _with_ids("situation", "task", "case", "decision", "event", "request", "query")
CANDIDATE = _with_ids("alt", "alternative", "candidate")
CHOSEN = frozenset(
    start + verb
    for verb in ("chosen", "selected", "picked", "taken", "pulled")
    for start in ("", "is", "was")
)
CHOICE_WORD = re.compile(r"choice|chosen?|selected|picked|pulled", re.I)
AVAILABLE = frozenset({"available", "availability", "avail", "av", "isavailable", "instock", "eligible"})
PROBABILITY = frozenset({"probability", "prob", "p", "propensity", "propensityscore", "pscore"})
_OUTCOMES = re.compile(r".*(reward|regret|payoff)s?\d*|reward.*|(observed|label)?(cost|loss)|utility")
# What a simulator knows and the learner does not, or what the learner worked out itself.
HIDDEN = re.compile(
    r"(true|expected|mean)(mean|mu|value|utility|ctr|reward).*|(mu|mean)\d*|regret|propensity.*|pscore"
)
# 1 where the highest is best, and −1 where the lowest is.
SCORE = {"score": 1, "utility": 1, "ucb": 1, "prediction": 1, "rank": -1, "position": -1}
CONTEXT = re.compile(r"(feat|context|ctx).*|[xfvz]\d+")
# Columns such as reward1 and reward2, or x1 and x2, make no table a wide one.
NO_ATTRIBUTE = re.compile(
    rf"{HIDDEN.pattern}|(reward|payoff|outcome|feat|context).*|[xfvz]|choice|trial|round|pull"
)

KNOWN = frozenset().union(*ARM, ID, COUNT, ROUND, STAMP, CANDIDATE, CHOSEN)


def is_outcome(column: Column) -> bool:
    """Whether its name is that of a reward, a cost, a true mean or the learner's own score."""
    return bool(_OUTCOMES.fullmatch(column.key) or HIDDEN.fullmatch(column.key))


def is_choice(column: Column) -> bool:
    """Whether it is named as a choice is, be that a flag, a chosen id or a pulled arm."""
    loose = column.key in ("bought", "purchased", "purchase", "selection", "pick", "response")
    return column.key in CHOSEN or loose or (bool(CHOICE_WORD.match(column.key)) and column.key not in OFFER)


def may_be_choice(column: Column) -> bool:
    return is_choice(column) or not (is_familiar(column) or column.key in AVAILABLE | CANDIDATE | ARM[0])


def is_familiar(column: Column) -> bool:
    """Whether it is named as a round, a time or a session is."""
    return any(column.key in keys for keys in (COUNTER, OFFER, STAMP, SESSION, PERSON))


def is_id_name(column: Column) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|key|code|no|idx))\.?$|[a-z]I[dD]$", column.name))


def only(found: Sequence[Column], would: str, flag: str) -> Column:
    """The one column that fits a part. If several do, the user must choose."""
    if len(found) > 1:
        found[0].table.fail(
            f"{listed(c.label for c in found)} could each {would}; choose with {option(flag)}"
        )
    return found[0]

"""Small logs and experiments, whose answers are recorded in answers.json.

The answers are not known to be right. They show in the diff what a change moves, and its commit says why.
To record them again, all or those whose names begin so:

    python -m tests.golden.cases [PREFIX ...]
"""

import json
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import ilb
from benchmarks.parts.misfits import Playing
from ilb.pac.simulator import simulate

ANSWERS = Path(__file__).with_name("answers.json")
NOISE = 0.3


def rounded(values):
    if values is None:
        return None
    return [round(float(value), 4) if np.isfinite(value) else None for value in np.ravel(values)]


def explained(pulls, arms=None, items=None, **options):
    result = ilb.estimate(pulls, arms, **options)
    answer = {
        "verdict": result.verdict,
        "learner": result.learner,
        "rounds": result.rounds,
        "features": result.features,
        "theta": rounded(result.theta),
        "widths": rounded(result.coefficients["high"] - result.coefficients["low"]),
        "checks": [check.name if check.passed else f"NOT {check.name}" for check in result.checks],
    }
    if result.sessions is not None:
        answer["best_arms"] = list(map(str, result.sessions["best_arm"]))
    if items is not None and result.theta is not None:
        answer["scores"] = rounded(result.score(items))
    return answer


# One run on fixed arms


def play(learner, rng, rounds, source=None):
    bandit = (source or ilb.Sphere(d=3, arms=12)).sample(rng)
    world = ilb.Environment(bandit.means, NOISE, rng)
    learner.play(bandit.arms, world, rounds, rng)
    return world.log(bandit.arms), float(bandit.means.max())


def fixed(learner, rounds=1500, source=None, **options):
    def case(rng, folder):
        log, best = play(learner, rng, rounds, source)
        return explained(log, **{"best_reward": best} | options)

    return case


def pull_tables(rng):
    log, best = play(ilb.LinUCB(), rng, 1200)
    names = np.array([f"shop{k:02d}" for k in range(len(log.arms))])
    arms = pd.DataFrame(log.arms, columns=["price", "size", "age"]).assign(arm=names)
    return pd.DataFrame({"t": np.arange(log.rounds), "arm": names[log.pulled.repeat(log.counts)]}), arms, best


def pulls_saved(change=lambda pulls, arms, rng: pulls, name="pulls.csv", **saving):
    def case(rng, folder):
        pulls, arms, best = pull_tables(rng)
        change(pulls, arms, rng).to_csv(folder / name, index=False, **saving)
        return explained(folder / name, arms, best_reward=best, items=arms.head(3))

    return case


def as_runs(pulls, arms, rng):
    runs = pulls.groupby((pulls.arm != pulls.arm.shift()).cumsum())
    return pd.DataFrame({"arm": runs.arm.first(), "count": runs.size()})


def totals(rng, folder):
    log, _ = play(ilb.UCB(), rng, 5000, ilb.MultiArmed(arms=4))
    return explained(pd.DataFrame({"arm": list("abcd"), "count": log.totals}))


def as_features(pulls, arms, rng):
    return arms.set_index("arm").loc[pulls.arm]


def by_date(spelling):
    def change(pulls, arms, rng):
        dates = pd.Timestamp("2024-01-20") + pd.to_timedelta(pulls.t, "h")
        return pd.DataFrame({"date": dates.dt.strftime(spelling), "arm": pulls.arm}).sample(
            frac=1, random_state=rng
        )

    return change


def unused_column(rng, folder):
    log, best = play(ilb.LinUCB(), rng, 1500)
    arms = np.column_stack([log.arms, rng.normal(size=len(log.arms))])
    return explained(ilb.Demonstration(arms, log.pulled, log.counts), best_reward=best)


def other_units(rng, folder):
    log, best = play(ilb.LinUCB(), rng, 1500)
    return explained(ilb.Demonstration(log.arms * [1, 1, 0.01], log.pulled, log.counts), best_reward=best)


def uniform_pulls(rng, folder):
    return explained(rng.integers(6, size=800), rng.normal(size=(6, 2)))


# Changing offers, and sessions


def long_table(learner, rng, rounds=500, sessions=1, candidates=4):
    offers, theta = rng.normal(size=(rounds * sessions, candidates, 3)) / 2, np.array([0.8, -0.5, 0.3])
    world = ilb.OfferEnvironment(offers, theta, NOISE, rng)
    for _ in range(sessions):
        world.new_session()
        learner.play_offers(world, rounds, rng)
    return tabulated(offers, world.log().chosen, rounds)


def tabulated(offers, chosen, rounds):
    number, arm = np.divmod(np.arange(offers[..., 0].size), offers.shape[1])
    table = pd.DataFrame({"session": number // rounds, "round": number % rounds, "arm": arm})
    table["chosen"] = (arm == chosen[number]).astype(int)
    table[["price", "size", "age"]] = offers.reshape(-1, 3).round(4)
    return table if rounds < len(offers) else table.drop(columns="session")


def shoppers(rng, rounds=300):
    offers = rng.normal(size=(rounds, 3, 3))
    return tabulated(
        offers, np.argmax(offers @ [-1, 0.7, 0.2] + rng.gumbel(size=(rounds, 3)), axis=1), rounds
    )


def offered(learner, rounds=500, sessions=1, **options):
    return lambda rng, folder: explained(long_table(learner, rng, rounds, sessions), **options)


def long_layout(change, **options):
    return lambda rng, folder: explained(change(shoppers(rng), rng), method="logit", checks=False, **options)


def with_chosen_id(table, rng):
    taken = table[table.chosen == 1].set_index("round").arm
    return table.drop(columns="chosen").assign(choice=taken[table["round"]].to_numpy())


def with_availability(table, rng):
    return table.assign(available=((table.chosen == 1) | (rng.random(len(table)) < 0.8)).astype(int))


def with_colours(table, rng):
    return table.assign(colour=rng.choice(["red", "green", "blue"], len(table)))


def with_context(rng, folder):
    contexts, thetas = rng.normal(size=(500, 2)), rng.normal(size=(3, 2))
    offers = np.einsum("ab,tk->tabk", np.eye(3), contexts).reshape(500, 3, 6)
    world = ilb.OfferEnvironment(offers, thetas.ravel(), NOISE, rng)
    ilb.LinUCB().play_offers(world, 500, rng)
    table = pd.DataFrame({"round": np.arange(500), "arm": np.array(list("abc"))[world.log().chosen]})
    table[["age", "income"]] = contexts
    return explained(table, context=["age", "income"])


def blocks(same, **options):
    def case(rng, folder):
        tables, means = [], rng.normal(size=3)
        for subject in range(12):
            world = ilb.Environment(means if same else rng.normal(size=3), 1.0, rng)
            ilb.Thompson().play(np.eye(3), world, 40, rng)
            log = world.log(np.eye(3))
            choices = np.array(["left", "middle", "right"])[log.pulled.repeat(log.counts)]
            tables.append(pd.DataFrame({"subject": subject, "trial": np.arange(40), "choice": choices}))
        return explained(pd.concat(tables), session_column="subject", **options)

    return case


def vowpal(write, **options):
    def case(rng, folder):
        table = long_table(ilb.EpsilonGreedy(epsilon=0.2), rng, 300)
        events = [
            (int(rows.chosen.argmax()), rows[["price", "size", "age"]].to_dict("records"))
            for _, rows in table.groupby("round")
        ]
        (folder / "log").write_text("".join(write(*event) for event in events))
        return explained(folder / "log", **options)

    return case


def cb_adf(chosen, actions):
    lines = [
        f"{'0:-1:0.25 ' * (k == chosen)}|f " + " ".join(f"{name}:{value}" for name, value in action.items())
        for k, action in enumerate(actions)
    ]
    return "\n".join(["shared |u hour:3", *lines, "", ""])


def dsjson(chosen, actions):
    order = [chosen + 1, *(k + 1 for k in range(len(actions)) if k != chosen)]
    label = {
        "_label_cost": -1,
        "_label_probability": 0.25,
        "_label_Action": chosen + 1,
        "_labelIndex": chosen,
    }
    multi = [{"f": action} for action in actions]
    return json.dumps({**label, "a": order, "c": {"_multi": multi}, "p": [0.25] * len(actions)}) + "\n"


# PAC experiments


def live(algorithm, features=False, noise=None, policies=None):
    def case(rng, folder):
        means, mass = rng.uniform(0.1, 0.9, (3, 3)), np.array([0.5, 0.3, 0.2])
        known = {"reward_range": (0, 1)} if noise is None else {"mean_range": (0, 1), "noise": noise}
        if features:
            known["features"] = rng.dirichlet(np.ones(3), (3, 3))
            means = known["features"] @ [0.9, 0.1, 0.4]
        table = policies or ilb.PolicyTable(np.array([[0, 0, 0], [1, 1, 1], [2, 2, 2], [0, 1, 2], [2, 0, 1]]))
        learner = algorithm(
            ilb.PacProblem(
                table, epsilon=0.1, delta=0.1, contexts=np.arange(3), context_probabilities=mass, **known
            )
        )
        simulate(ilb.PacInstance(mass, means, table, noise=noise), learner, rng)
        status = learner.status
        return {"samples": status.samples, "leader": str(status.leader), "reason": status.reason}

    return case


def users(rng, count, first=0):
    age = rng.integers(18, 80, count)
    by_age = np.where(age < 45, "mail", "call")
    columns = {"user": first + np.arange(count), "age": age, "by_age": by_age}
    return pd.DataFrame(columns).assign(mail_all="mail", call_all="call")


def responses(rows, rng, scale=1):
    return rows.assign(
        reward=scale * (rng.random(len(rows)) < np.where(rows.action == rows.by_age, 0.5, 0.2))
    )


def experiment(days=3, count=1000, history=0, lost=0, scale=1, trees=False, **settings):
    def case(rng, folder):
        policies = {"policies": ["mail_all", "call_all", "by_age"], "current": "mail_all"}
        if trees:
            policies = {"trees": users(rng, 500), "features": ["age"], "actions": ["mail", "call"]}
        goal = {"epsilon": 0.03 * scale, "delta": 0.05, "reward_range": (0, scale), "seed": 0}
        trial = ilb.Experiment(**policies, **goal, **settings)
        if history:
            old = users(rng, history, -history)
            old = old.assign(action=rng.choice(["mail", "call"], history), probability=0.5)
            trial.record(responses(old, rng))
        for day in range(days):
            rows = responses(trial.assign(users(rng, count, day * count)), rng, scale)
            trial.record(rows.iloc[lost:], close=lost > 0)
        status = trial.status
        return {
            "samples": status.samples,
            "leader": status.leader,
            "reason": status.reason,
            "epsilon": rounded([status.epsilon / scale]),
            "bounds": rounded([[p.low / scale, p.high / scale] for p in status.policies]),
        }

    return case


MANY, INDEPENDENT = ilb.Sphere(d=3, arms=200), ilb.MultiArmed(arms=4)
CASES = {
    "fixed/phased": fixed(ilb.PhasedElimination(phases=5), None, MANY),
    "fixed/phased_shuffled": fixed(ilb.PhasedElimination(shuffle=True), 100_000, MANY),
    "fixed/phased_kappa": fixed(ilb.PhasedElimination(phases=5), None, MANY, kappa=0.05),
    "fixed/successive": fixed(ilb.SuccessiveElimination(), 20_000, INDEPENDENT, exploration_scale=1),
    "fixed/ucb": fixed(ilb.UCB(), 3000, INDEPENDENT, exploration_scale=1),
    "fixed/linucb": fixed(ilb.LinUCB()),
    "fixed/linucb_many": fixed(ilb.LinUCB(), 20_000, MANY),
    "fixed/linucb_batch": fixed(ilb.LinUCB(batch=20), 4000),
    "fixed/linucb_ridge": fixed(ilb.LinUCB(ridge=100)),
    "fixed/linucb_uniform": fixed(ilb.LinUCB(uniform=0.1)),
    "fixed/linucb_ranking": fixed(ilb.LinUCB(), best_reward=None),
    "fixed/linucb_short": fixed(ilb.LinUCB(), 30),
    "fixed/thompson": fixed(ilb.Thompson(), noise=NOISE),
    "fixed/thompson_many": fixed(ilb.Thompson(), 10_000, MANY),
    "fixed/thompson_independent": fixed(ilb.Thompson(), 1500, INDEPENDENT),
    "fixed/softmax": fixed(ilb.Softmax()),
    "fixed/epsilon_greedy": fixed(ilb.EpsilonGreedy()),
    "fixed/unused_column": unused_column,
    "fixed/other_units": other_units,
    "fixed/uniform": uniform_pulls,
    **{f"misfit/{kind}": fixed(Playing(kind)) for kind in ("changing", "unrelated", "popular", "gradient")},
    **{
        f"method/{name}": fixed(ilb.LinUCB(), method=name, checks=False)
        for name in ("switches", "lp_unified", "top_arm")
    },
    "method/cuts": fixed(ilb.PhasedElimination(phases=5), None, MANY, method="cuts", checks=False),
    "method/choices": fixed(ilb.Thompson(), method="choices", checks=False),
    "pulls/rounds": pulls_saved(),
    "pulls/runs": pulls_saved(as_runs, "pulls.tsv", sep="\t"),
    "pulls/totals": totals,
    "pulls/features": pulls_saved(as_features, sep=";", decimal=","),
    "pulls/iso_dates": pulls_saved(by_date("%Y-%m-%dT%H:%M:%S"), "pulls.csv.gz"),
    "pulls/day_first": pulls_saved(by_date("%d/%m/%Y %H:%M"), encoding="utf-16"),
    "offers/linucb": offered(ilb.LinUCB()),
    "offers/thompson": offered(ilb.Thompson(), noise=NOISE),
    "offers/epsilon_greedy": offered(ilb.EpsilonGreedy()),
    "offers/softmax": offered(ilb.Softmax()),
    "offers/sessions": offered(ilb.LinUCB(), 40, 12, session_column="session"),
    "offers/changing": offered(Playing("changing"), 1500),
    "offers/standing": lambda rng, folder: explained(table := shoppers(rng), items=table.head(4)),
    "offers/context": with_context,
    "long/flag": long_layout(lambda table, rng: table),
    "long/yes_no": long_layout(lambda table, rng: table.assign(chosen=table.chosen.map({0: "no", 1: "yes"}))),
    "long/chosen_id": long_layout(with_chosen_id),
    "long/available": long_layout(with_availability, available_column="available"),
    "long/categories": long_layout(with_colours),
    "sessions/shared": blocks(True),
    "sessions/differing": blocks(False),
    "sessions/per_session": blocks(False, per_session=True),
    "vowpal/text": vowpal(cb_adf),
    "vowpal/dsjson": vowpal(dsjson, method="logit", checks=False),
    "live/anytime": live(ilb.Anytime),
    "live/anytime_gaussian": live(ilb.Anytime, noise=0.5),
    "live/anytime_unlisted": live(ilb.Anytime, policies=ilb.AllPolicies(3, 3)),
    "live/anytime_linear": live(ilb.LinearAnytime, features=True),
    "live/uniform": live(ilb.Uniform),
    "live/exp4": live(ilb.Exp4),
    "live/coda": live(ilb.Coda),
    "live/rage_elimination": live(ilb.RageElimination),
    "live/rage_gaps": live(ilb.RageGaps),
    "experiment/running": experiment(1, 60),
    "experiment/certified": experiment(),
    "experiment/revenue": experiment(scale=50),
    "experiment/history": experiment(1, 300, history=1000),
    "experiment/closed": experiment(lost=20, default_reward=0),
    "experiment/trees": experiment(trees=True),
}


def answer(name, folder):
    return CASES[name](np.random.default_rng(zlib.crc32(name.encode())), folder)


def record(prefixes):
    known = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    for name in CASES:
        if name.startswith(prefixes or ""):
            with tempfile.TemporaryDirectory() as folder:
                known[name] = answer(name, Path(folder))
    # A line for each field keeps the diffs short.
    entries = (
        f' "{name}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in known[name].items()) + "\n }"
        for name in CASES
        if name in known
    )
    ANSWERS.write_text("{\n" + ",\n".join(entries) + "\n}\n")


if __name__ == "__main__":
    record(tuple(sys.argv[1:]))

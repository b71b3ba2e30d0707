"""Write one demonstration with its truth, as files: one trial of `ilb run`, by default the first."""

import os
import shlex

from ilb.cli.arguments import overrides_parser
from ilb.errors import InputError, NotApplicable, require

KEYS = """\
It takes the keys of `ilb run` for the inverse task. `output` is the folder (default: the working one),
and `trial` is the trial's number in trials.csv.

example:
  ilb simulate demonstrator=linucb T=1e4 instance.arms=100 output=log
"""


def main(argv: list[str]) -> int:
    arguments = overrides_parser("simulate", __doc__, KEYS).parse_intermixed_args(argv)

    from ilb.bench.plan.compose import plan
    from ilb.bench.plan.memory import check_jobs
    from ilb.bench.run.worker import Unit, set_up
    from ilb.io.demonstrations import FILES, write_demonstration
    from ilb.plugins.catalog import Catalog

    trials = [text for text in arguments.overrides if text.startswith("trial=")]
    trial = trials[-1].partition("=")[2] if trials else "0"
    require(trial.isdecimal(), f"trial must be a whole number from 0, not {trial!r}")
    overrides = [text for text in arguments.overrides if text not in trials]
    planned = plan(["output=.", "n_jobs=1", *overrides], False, Catalog.open(arguments.config_dir))
    job, folder = planned.jobs[0], planned.options.output
    require(len(planned.jobs) == 1, "simulate writes one demonstration, and this experiment has several")
    require(job.axes["task"] == "inverse", "simulate writes demonstrations, which only task=inverse has")
    require(not folder.is_file(), f"output={folder} is a file, not a folder")
    check_jobs([job], planned.options, local=True)
    # The names are those that a user's own log is likely to have.
    present, truth = [name for name in FILES if (folder / name).exists()], folder / "truth.json"
    ours = truth.is_file() and b'"ilb simulate' in truth.read_bytes()
    require(ours or not present, f"{folder} already has {', '.join(present)}; choose another output=FOLDER")
    try:
        world = set_up(Unit(job, int(trial), ()))
    except NotApplicable as reason:
        raise InputError(str(reason)) from reason

    log, best = world.checkpoints[-1].log, float(world.instance.means.max())
    source = shlex.join(["ilb", "simulate", *(word for word in argv if not word.startswith("output="))])
    facts = {
        "source": source,
        **({"theta": world.instance.theta} if world.truth.linear else {"rewards": world.instance.means}),
        **({"best_reward": best} if world.best else {}),
        "noise": world.noise,
    }
    files = [shlex.quote(os.path.relpath(path)) for path in write_demonstration(folder, log, facts)]
    if world.best is None:
        offered, command = "changing offers", files[0]
    else:
        kappa = f" --kappa {world.best.kappa:g}" if world.best.kappa else ""
        offered = f"{len(log.features):,} arms"
        command = f"{files[1]} --arms {files[0]} --best-reward {world.best.mu!r}{kappa}"
    if not world.truth.linear:
        command = f"{files[1]} --arms {files[0]} --method smooth"
    aim = "recover θ" if world.truth.linear else "rank the arms"
    print(f"Wrote {log.rounds:,} rounds on {offered} to {os.path.relpath(folder)}. To {aim}:")
    print(f"  ilb estimate {command}")
    return 0

"""Run one configuration, or a sweep with -m. A rerun computes only what is missing."""

import shlex
import signal
import sys
import warnings
from argparse import Namespace
from pathlib import Path

from ilb.cli.arguments import overrides_parser
from ilb.errors import require

KEYS = """\
keys (docs/configuration.md has them all; `ilb list` shows the names):
  task=inverse|pac  experiment=NAME  instance=NAME  instance.SETTING=VALUE  methods=[NAME,NAME]
  inverse: demonstrator=NAME  d  T  phases  kappa  delta  noise  hints=[noise,exploration_scale]
  pac:     delta  epsilon  noise  offline  budget
  trials  seed  n_jobs  backend=local|dask  time_limit  output=FOLDER  recompute=true  debug=true

examples:
  ilb run -m d=8,16 T=1e4,1e6 demonstrator=phased_elimination,linucb
  ilb run -m task=pac instance=hard instance.m=8,32,128 delta=0.1,0.01
"""
TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def main(argv: list[str]) -> int:
    parser = overrides_parser("run", __doc__, KEYS)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep the values given as KEY=A,B")
    parser.add_argument(
        "-c", "--cfg", choices=["job", "hydra", "all"], help="print each configuration, and run nothing"
    )
    parser.add_argument(
        "--resolve", action="store_true", help="with --cfg, resolve Hydra's interpolations too"
    )
    parser.add_argument("-p", "--package", help="with --cfg, print only this part, such as method")
    parser.add_argument(
        "-i", "--info", nargs="?", const="all", choices=TOPICS, help="print how Hydra composes it"
    )
    parser.add_argument(
        "-cn",
        "--config-name",
        default="config",
        metavar="NAME",
        help="start from NAME.yaml in a --config-dir",
    )
    parser.add_argument(
        "--from",
        dest="source",
        metavar="FILE",
        type=Path,
        help="start from a composed config: a job's .hydra/config.yaml, or params.yaml",
    )
    parser.add_argument(
        "--export",
        metavar="DIR",
        type=Path,
        help="also write this run's own trials.csv, metrics.json and curves/ there",
    )
    arguments = parser.parse_intermixed_args(argv)
    require(
        arguments.cfg or not (arguments.resolve or arguments.package), "--resolve and --package need --cfg"
    )

    from ilb.plugins.catalog import Catalog

    name = arguments.config_name.removesuffix(".yaml")
    if arguments.source:
        from ilb.bench.plan.restore import overrides_from

        catalog = Catalog.open(arguments.config_dir)
        arguments.overrides = overrides_from(arguments.source, arguments.overrides, catalog, name)
    if arguments.cfg or arguments.info:
        from ilb.bench.plan.show import configurations, info

        given = arguments.overrides, arguments.multirun, Catalog.open(arguments.config_dir), name
        if arguments.info:
            info(*given, arguments.info)
        else:
            print(configurations(*given, arguments.cfg, arguments.package, arguments.resolve), end="")
        return 0

    return _run(arguments, argv)


def _run(arguments: Namespace, argv: list[str]) -> int:
    from ilb.bench import api
    from ilb.bench.passwords import masked
    from ilb.bench.views.export import export
    from ilb.cli.report import show

    # A cluster ends a job with SIGTERM, which deserves the same orderly stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # `show` words them for the terminal.
    warnings.simplefilter("ignore", api.ResultsWarning)
    # The file may change, so the stored command then spells out what it held.
    command = None if arguments.source else shlex.join(["ilb", "run", *argv])
    resume = masked(shlex.join(["ilb", "run", *(word for word in argv if not word.startswith("recompute="))]))
    try:
        results = api.run(
            arguments.overrides,
            arguments.multirun,
            arguments.config_dir,
            verbose=True,
            command=command,
            config_name=arguments.config_name,
        )
        if arguments.export:
            export(results._configurations, arguments.export)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print(f"\nilb: interrupted. Finished trials are stored. To resume:\n  {resume}", file=sys.stderr)
        return 130
    except OSError as error:
        place = f"cannot write {error.filename}: " if error.filename else ""
        print(f"\nilb: {place}{error.strerror or error}", file=sys.stderr)
        print(
            f"The trials stored so far are safe. Once that is mended, resume with:\n  {resume}",
            file=sys.stderr,
        )
        return 1
    return show(results)

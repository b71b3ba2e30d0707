# The studies, and the pages made from them. benchmarks/README.md explains how to run and change them.
stages:
  study:
    foreach:
      - demo
      - constant
      - spheres
      - learners
      - sensitivity
      - lower_bound
      - intercept
      - samples
      - regret
      - realisable
      - oracle
      - reveal
    do:
      cmd: scripts/python -m benchmarks ${item}
      params:
        - conf/experiment/${item}.yaml:
      deps:
        - benchmarks/${item}/analysis.py
        - benchmarks/__main__.py
        - benchmarks/common
        - benchmarks/parts
        - conf/config.yaml
        - conf/demonstrator
        - conf/instance
        - conf/methods
        - conf/task
        - ilb
        - requirements.lock
      # Git holds the results, so nothing is cached. With `persist`, a failed run leaves them as they were.
      outs:
        # Ignored by Git, so that a fresh clone runs the stage and fills MLflow.
        - results/${item}/study.csv: { cache: false }
        - benchmarks/${item}/results/findings.json: { cache: false, persist: true }
        - benchmarks/${item}/results/summary.csv: { cache: false, persist: true }
      metrics:
        - benchmarks/${item}/results/metrics.json: { cache: false, persist: true }
      plots:
        - benchmarks/${item}/results/figures: { cache: false, persist: true }
  pages:
    cmd: scripts/python -m benchmarks.pages
    # The pages show the studies in this order.
    deps:
      - benchmarks/pages.py
      - benchmarks/demo
      - benchmarks/constant
      - benchmarks/spheres
      # These two are no stage's output, so that `dvc repro` never starts the ratings pipeline.
      - benchmarks/ratings/README.md
      - benchmarks/ratings/results/findings.json
      - benchmarks/learners
      - benchmarks/sensitivity
      - benchmarks/lower_bound
      - benchmarks/intercept
      - benchmarks/samples
      - benchmarks/regret
      - benchmarks/realisable
      - benchmarks/oracle
      - benchmarks/reveal
    outs:
      - docs/claims.md: { cache: false, persist: true }
      - docs/results.md: { cache: false, persist: true }

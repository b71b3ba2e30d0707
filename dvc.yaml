# The studies, and the pages made from them. benchmarks/README.md explains how to run and change them.
vars:
  # A line for each study, in the pages' order. `also` and `more` are further paths that it uses.
  # DVC cannot splice lists, so their defaults are files that hold no code.
  - studies:
      demo: &inverse { task: inverse, also: benchmarks/__init__.py, more: ilb/bench/plan/__init__.py }
      constant: *inverse
      spheres: { <<: *inverse, also: benchmarks/spheres/posterior.py }
      ratings: { <<: *inverse, also: benchmarks/ratings/inputs.py, more: benchmarks/ratings/data }
      learners: *inverse
      misfit: *inverse
      contextual: *inverse
      outcomes: { <<: *inverse, also: ilb/explain, more: ilb/io }
      smooth: *inverse
      sensitivity: *inverse
      lower_bound: *inverse
      intercept: *inverse
      samples: &pac { <<: *inverse, task: pac }
      clicks: { <<: *pac, also: benchmarks/clicks/runs.py, more: ilb/experiment }
      misuse: { <<: *pac, also: benchmarks/misuse/runs.py, more: ilb/experiment }
      regret: *pac
      realisable: *pac
      oracle: *pac
      bounds: *pac
      budget: *pac
      reveal: { <<: *inverse, also: ilb/pac }
stages:
  # One `ilb run`, for `dvc exp run run -S KEY=VALUE`. docs/dvc.md is its guide.
  run:
    cmd: scripts/python -m ilb run --from params.yaml --export run
    params:
      - params.yaml:
    deps:
      - conf
      - ilb/__init__.py
      - ilb/bench
      - ilb/cli/run.py
      - ilb/errors.py
      - ilb/inverse
      - ilb/io
      - ilb/numerics
      - ilb/pac
      - ilb/plugins
      - hydra_plugins
      - benchmarks/parts
      - requirements.lock
    outs:
      - run/trials.csv: { cache: false }
    metrics:
      - run/metrics.json: { cache: false }
    plots:
      - run/curves: { cache: false, x: rounds }
  trials:
    foreach: ${studies}
    do:
      cmd: scripts/python -m benchmarks.trials --pipeline ${key}
      params:
        - conf/experiment/${key}.yaml:
      deps:
        - ilb/${item.task}
        - ilb/bench/tasks/${item.task}.py
        - conf/task/${item.task}.yaml
        - ${item.also}
        - ${item.more}
        - benchmarks/configs.py
        - benchmarks/parts
        - benchmarks/trials.py
        - conf/config.yaml
        - conf/backend
        - conf/demonstrator
        - conf/instance
        - conf/methods
        - conf/rewards
        - ilb/__init__.py
        - ilb/errors.py
        - ilb/io
        - ilb/numerics
        - ilb/plugins
        - hydra_plugins
        - ilb/bench/api.py
        - ilb/bench/jobs.py
        - ilb/bench/passwords.py
        - ilb/bench/plan
        - ilb/bench/query.py
        - ilb/bench/run
        - ilb/bench/store
        - ilb/bench/suite.py
        - ilb/bench/tasks/__init__.py
        - ilb/bench/tasks/schema.py
        - requirements.lock
      outs:
        - results/${key}/study.csv: { cache: false }
        # Git holds this in place of the trials, as `dvc repro --dry` needs every dependency to exist.
        - benchmarks/${key}/study.sha256: { cache: false, persist: true }
  analysis:
    foreach: ${studies}
    do:
      cmd: scripts/python -m benchmarks --pipeline ${key}
      deps:
        - benchmarks/${key}/study.sha256
        - benchmarks/${key}/analysis.py
        - benchmarks/__main__.py
        - benchmarks/common
        - ilb/bench
        - ilb/display
        # An analysis may replay trials, so it uses their code too.
        - ilb/${item.task}
        - ${item.also}
        - ${item.more}
        - benchmarks/configs.py
        - benchmarks/parts
        - benchmarks/trials.py
        - ilb/__init__.py
        - ilb/errors.py
        - ilb/io
        - ilb/numerics
        - ilb/plugins
        - hydra_plugins
        - requirements.lock
      # Git holds the results, so nothing is cached. With `persist`, a failed run leaves them as they were.
      outs:
        # Ignored by Git, so that a fresh clone runs the stage and fills MLflow.
        - results/${key}/trials.csv: { cache: false }
        - benchmarks/${key}/results/findings.json: { cache: false, persist: true }
        - benchmarks/${key}/results/summary.csv: { cache: false, persist: true }
      metrics:
        - benchmarks/${key}/results/metrics.json: { cache: false, persist: true }
      plots:
        - benchmarks/${key}/results/figures: { cache: false, persist: true }
  references:
    foreach: [inverse, pac]
    do:
      cmd: scripts/python -m scripts.references standard_${item}
      params:
        - conf/experiment/standard_${item}.yaml:
      deps:
        - ilb/${item}
        - conf/task/${item}.yaml
        - scripts/references.py
        - benchmarks/trials.py
        - conf/config.yaml
        - conf/demonstrator
        - conf/instance
        - conf/methods
        - conf/rewards
        - ilb/__init__.py
        - ilb/bench
        - ilb/errors.py
        - ilb/io
        - ilb/numerics
        - ilb/plugins
        - hydra_plugins
        - ilb/standard/entrants.py
        - ilb/standard/folder.py
        - ilb/standard/suites.py
        - requirements.lock
      # It ships in the package. Only the leaderboard may depend on it.
      outs:
        - ilb/standard/references/standard_${item}.json: { cache: false, persist: true }
  leaderboard:
    cmd: scripts/python -m benchmarks.leaderboard
    deps:
      - benchmarks/leaderboard.py
      - ilb/display
      - ilb/standard
    outs:
      - docs/leaderboard.md: { cache: false, persist: true }
      - docs/leaderboard: { cache: false, persist: true }
  pages:
    cmd: scripts/python -m benchmarks.pages
    deps:
      - benchmarks
    outs:
      - docs/claims.md: { cache: false, persist: true }
      - docs/results.md: { cache: false, persist: true }

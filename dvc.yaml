# The studies, and the pages made from them. benchmarks/README.md explains how to run and change them.
vars:
  # Each study names its task and four more paths of code that it uses. DVC cannot splice lists,
  # so a path that a study does not need is an `__init__.py` that holds no code.
  - studies:
      demo: &inverse
        task: inverse
        io: ilb/io/__init__.py
        part: benchmarks/__init__.py
        also: ilb/bench/__init__.py
        analysis_part: ilb/plugins/__init__.py
      constant: *inverse
      spheres: { <<: *inverse, analysis_part: benchmarks/spheres/posterior.py }
      ratings: { <<: *inverse, io: ilb/io, part: benchmarks/ratings/inputs.py, also: benchmarks/ratings/data }
      learners: *inverse
      misfit: { <<: *inverse, part: benchmarks/parts, analysis_part: benchmarks/parts/misfits.py }
      contextual: { <<: *inverse, io: ilb/io }
      sensitivity: { <<: *inverse, part: benchmarks/parts/misled.py }
      lower_bound: *inverse
      intercept: { <<: *inverse, part: benchmarks/parts/without_mu.py }
      samples: &pac { <<: *inverse, task: pac, io: ilb/io/pac_instances.py, part: benchmarks/parts/hasty.py }
      clicks: { <<: *pac, io: ilb/io, also: benchmarks/clicks/runs.py, analysis_part: ilb/experiment }
      regret: *pac
      realisable: *pac
      oracle: *pac
      reveal: { <<: *inverse, part: benchmarks/parts/rage.py, also: ilb/pac }
stages:
  configs:
    cmd: scripts/python -m benchmarks.configs
    deps:
      - benchmarks/configs.py
      - benchmarks/parts
      - conf/demonstrator
      - conf/instance
      - conf/methods
      - conf/rewards
    outs:
      - results/configs/inverse.json: { cache: false }
      - results/configs/pac.json: { cache: false }
  trials:
    foreach: ${studies}
    do:
      cmd: scripts/python -m benchmarks.trials --offline ${key}
      params:
        - conf/experiment/${key}.yaml:
      deps:
        - ilb/${item.task}
        - ilb/bench/tasks/${item.task}.py
        - conf/task/${item.task}.yaml
        - results/configs/${item.task}.json
        - ${item.io}
        - ${item.part}
        - ${item.also}
        - benchmarks/trials.py
        - conf/config.yaml
        - conf/backend
        - ilb/__init__.py
        - ilb/errors.py
        - ilb/numerics
        - ilb/plugins
        - ilb/bench/api.py
        - ilb/bench/query.py
        - ilb/bench/suite.py
        - ilb/bench/jobs.py
        - ilb/bench/plan
        - ilb/bench/run
        - ilb/bench/store
        - ilb/bench/tasks/__init__.py
        - ilb/bench/tasks/schema.py
        - ilb/io/atomic.py
        - ilb/io/source_code.py
        - requirements.lock
      outs:
        - results/${key}/study.csv: { cache: false }
  analysis:
    foreach: ${studies}
    do:
      cmd: scripts/python -m benchmarks --offline ${key}
      deps:
        - results/${key}/study.csv
        - benchmarks/${key}/analysis.py
        - ${item.analysis_part}
        - benchmarks/__main__.py
        - benchmarks/common
        - ilb/bench/views
        - ilb/display
        - benchmarks/configs.py
        # An analysis may replay trials, so it uses their code too.
        - ilb/${item.task}
        - ilb/bench/tasks/${item.task}.py
        - conf/task/${item.task}.yaml
        - results/configs/${item.task}.json
        - ${item.io}
        - ${item.part}
        - ${item.also}
        - benchmarks/trials.py
        - conf/config.yaml
        - conf/backend
        - ilb/__init__.py
        - ilb/errors.py
        - ilb/numerics
        - ilb/plugins
        - ilb/bench/api.py
        - ilb/bench/query.py
        - ilb/bench/suite.py
        - ilb/bench/jobs.py
        - ilb/bench/plan
        - ilb/bench/run
        - ilb/bench/store
        - ilb/bench/tasks/__init__.py
        - ilb/bench/tasks/schema.py
        - ilb/io/atomic.py
        - ilb/io/source_code.py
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
  pages:
    cmd: scripts/python -m benchmarks.pages
    # The pages show the studies in this order.
    deps:
      - benchmarks/pages.py
      - benchmarks/demo
      - benchmarks/constant
      - benchmarks/spheres
      - benchmarks/ratings
      - benchmarks/learners
      - benchmarks/misfit
      - benchmarks/contextual
      - benchmarks/sensitivity
      - benchmarks/lower_bound
      - benchmarks/intercept
      - benchmarks/samples
      - benchmarks/clicks
      - benchmarks/regret
      - benchmarks/realisable
      - benchmarks/oracle
      - benchmarks/reveal
    outs:
      - docs/claims.md: { cache: false, persist: true }
      - docs/results.md: { cache: false, persist: true }

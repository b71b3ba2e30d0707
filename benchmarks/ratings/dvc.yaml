# A pipeline of its own, since it needs data: the files in data/, or else a download.
stages:
  ratings:
    wdir: ../..
    cmd:
      - scripts/python -m benchmarks ratings
      # `dvc repro -P` reaches this stage after the one that writes the pages.
      - scripts/python -m benchmarks.pages
    params:
      - conf/experiment/ratings.yaml:
    deps:
      - benchmarks/ratings/analysis.py
      - benchmarks/ratings/data
      - benchmarks/__main__.py
      - benchmarks/common
      - conf/config.yaml
      - conf/demonstrator
      - conf/instance
      - conf/methods
      - conf/task
      - ilb
      - requirements.lock
    # findings.json is left out: the pages depend on it, and would make `dvc repro` run this stage.
    outs:
      - results/ratings/study.csv: { cache: false }
      - benchmarks/ratings/results/summary.csv: { cache: false, persist: true }
    metrics:
      - benchmarks/ratings/results/metrics.json: { cache: false, persist: true }
    plots:
      - benchmarks/ratings/results/figures: { cache: false, persist: true }

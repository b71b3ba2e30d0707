# What `dvc exp run` composes into the project's params.yaml: the config of `ilb run`.
defaults:
  - config
  - _self_

hydra:
  searchpath:
    - ilb-params://conf
    - ilb-params://benchmarks/parts

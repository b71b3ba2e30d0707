"""The studies that `dvc repro` runs, and the speed benchmarks."""

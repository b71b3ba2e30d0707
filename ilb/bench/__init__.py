"""The benchmark suite: configs to trials to the store, and the views built from it."""

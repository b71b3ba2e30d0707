# @package _global_
# The default benchmark, which is what `ilb run` does with no arguments.
grids: []

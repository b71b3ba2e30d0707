name: dask
address: null # of a scheduler; null starts a cluster on loopback

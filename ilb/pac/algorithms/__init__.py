"""PAC algorithms, a file per method."""

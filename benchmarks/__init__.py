"""minigrad beside its peers. `make bench` runs these and writes `book/results/`."""

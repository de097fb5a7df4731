# Any of the long flags of `gpusight hub --help`. With no source, it watches this machine.
# scrape: gpu[01-16]
# slurm: true
# price: {H100: 3.50}

# Train on the synthetic route log:  prefelicit train --config configs/routes.yaml
# Paths are relative to the working directory. Flags override these settings.
data: data/routes.csv
out: out/routes.skops

query: query
chosen: chosen
user: user
option: option

# Applies to every run. Options on the command line win.
cores: all
rerun-incomplete: true
# Only the progress. A job that fails prints the end of its own log.
quiet: [rules, reason, host]
scheduler: greedy

# Applies to every run. Options on the command line win.
cores: all
rerun-incomplete: true
show-failed-logs: true
# Only the progress, and failures with their logs.
quiet: [rules, reason, host]
scheduler: greedy

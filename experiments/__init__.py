"""The workflow that reproduces the thesis and runs the study."""

"""One module a workflow stage. They compute; `experiments.figures` draws."""

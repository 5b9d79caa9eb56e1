"""Speed and memory, each as a ratio within one run where it can be. See docs/performance.md."""

"""Backward Evaluation: from the final state to a sparse causal graph."""

from ces.graph.evaluation import FrameGraph, Graph, backward

__all__ = ["FrameGraph", "Graph", "backward"]

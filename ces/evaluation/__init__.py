"""Measures of whether explanations are true, the baselines, the audit and the gate."""

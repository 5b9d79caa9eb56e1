"""Figures. They read finished tables and explanations, and simulate nothing."""

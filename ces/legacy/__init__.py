"""Code that only the programs and files of earlier releases need.

Nothing here serves a new user. Each module belongs to the layer of the code that calls it, so this
file imports nothing.
"""

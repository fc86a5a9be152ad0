"""Converts the experiment files and networks of HMP, the Python side of Unreal-MAP."""

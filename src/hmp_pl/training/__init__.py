"""Assembles and runs a training job."""

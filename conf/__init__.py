"""Hydra config groups, installed as hmp_pl.conf."""

"""Unreal-MAP's tasks, written once against batched arrays that any engine can fill."""

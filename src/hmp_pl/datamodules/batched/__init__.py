"""Environments of tensors, such as VMAS and SMAX, as worlds for a match."""

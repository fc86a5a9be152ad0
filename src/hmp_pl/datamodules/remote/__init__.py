"""Worlds in Ray actors. Only `cluster`, `head` and `crew` use Ray itself."""

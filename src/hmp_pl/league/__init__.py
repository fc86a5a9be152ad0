"""Who plays with and against whom. Plain bookkeeping."""

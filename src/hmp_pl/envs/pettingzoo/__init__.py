"""PettingZoo, both ways. Only `settings` may be imported without the extra."""

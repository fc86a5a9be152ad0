"""Other people's environments, all played as PettingZoo games. Only `settings` and `kind` load without an extra."""

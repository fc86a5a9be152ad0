"""Actor-critics that learn continuous actions from a replay buffer."""

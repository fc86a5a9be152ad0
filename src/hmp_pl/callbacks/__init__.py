"""What happens between updates."""

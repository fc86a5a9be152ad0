"""Obstacles: their settings, their shapes, where they stand in each episode, and the ways round them."""

"""Curves, tables and heat maps of what runs have learned."""

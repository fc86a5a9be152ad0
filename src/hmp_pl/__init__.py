"""League training for multi-agent team battles."""

__version__ = "0.1.0"

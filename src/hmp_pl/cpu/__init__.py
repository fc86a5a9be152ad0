"""What the compiled CPU code shares, and the checks that let it stand in for Python."""

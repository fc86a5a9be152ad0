"""What is played. Numpy and Cython only."""

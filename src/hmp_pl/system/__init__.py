"""What hmp_pl needs of the machine, its files and its own installation."""

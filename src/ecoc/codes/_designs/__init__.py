"""The built-in designs: a module for each family."""

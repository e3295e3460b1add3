"""One module for each benchmark; bench/run finds them by their names."""

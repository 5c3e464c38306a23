"""Finding the places where a value would be evaluated as code."""

"""The functions and the result that scripts use."""

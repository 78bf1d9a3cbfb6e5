"""Write candidates in the forms that other tools read."""

"""Times single operators, and networks that lean on them."""

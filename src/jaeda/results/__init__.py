"""What an evaluation gives, and what it says to a reader. It knows no field."""

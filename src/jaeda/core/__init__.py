"""What every field stands on. It knows no field."""

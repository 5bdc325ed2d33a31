"""Results as text, tables, figures and HTML. It knows no field."""

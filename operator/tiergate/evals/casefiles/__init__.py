"""Reading files of cases."""

"""Programs for developing tiergate, and what they share with the tests."""

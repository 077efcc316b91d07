"""Savings as a table, a spreadsheet or a page, for `savings` and `scan` alike."""

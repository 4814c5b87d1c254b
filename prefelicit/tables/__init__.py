"""From any table to arrays: column roles, ids, grades and choices."""

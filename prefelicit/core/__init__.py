"""Links, the graded likelihood, the solver and prior tuning. Arrays only."""

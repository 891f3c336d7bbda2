"""`lesson_NN` has the drawings of notebook NN, and whatever else only that notebook needs."""

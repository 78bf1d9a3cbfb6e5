"""Downloads of a hunt's candidates, with their labels and scores."""

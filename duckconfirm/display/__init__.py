"""Results for people to read: cells, sentences, charts and the HTML report."""

"""From that data to text, JSON, pictures and HTML."""

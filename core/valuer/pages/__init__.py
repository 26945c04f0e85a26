"""Self-contained HTML pages: what one is made of, and its template."""

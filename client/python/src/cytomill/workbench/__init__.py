"""A page for finding the right pipeline by eye. It is only a client of the server."""

"""The state folder, and how the sites are kept in it."""

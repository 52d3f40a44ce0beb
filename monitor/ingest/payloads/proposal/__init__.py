"""A `[[sources]]` table for messages that no source reads. `tables.Unread` is the way in."""

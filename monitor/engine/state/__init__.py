"""How state is declared, stored and migrated."""

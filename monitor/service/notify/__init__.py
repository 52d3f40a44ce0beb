"""Tell people of incidents, by chat, e-mail or webhook."""

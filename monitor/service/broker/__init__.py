"""Talking to the MQTT broker."""

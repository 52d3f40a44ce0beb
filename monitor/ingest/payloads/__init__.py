"""MQTT messages to samples. `monitor.ingest.payloads.decoder.Decoder` is the way in."""

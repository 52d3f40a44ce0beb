"""History through the engine (`runner`), or through a broker to the live monitor (`publisher`)."""

# Messages a second. A broker acknowledges a publisher at once, and an untuned Mosquitto then drops
# what a subscriber has not taken beyond 1,000 messages. A monitor keeps up with this rate.
DEFAULT_MAX_RATE = 1000.0

"""What files and payloads have in common: names, missing values, units and angles."""

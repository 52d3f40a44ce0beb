"""The compiled work on single samples: admit them, order them, sum them into slots, score them."""

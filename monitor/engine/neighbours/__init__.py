"""What a turbine is compared with: its neighbours, and its normal offset from them."""

"""What SASS instructions give, to the bit."""

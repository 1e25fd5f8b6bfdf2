"""What an owner does to a suite's versions: importing, describing and calibrating them."""

"""Tells the owner what happens. No change sends anything: a sweep finds it afterwards."""

"""What the owner should look into: bad graders, cheats and weak tasks. Never public."""

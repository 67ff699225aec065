"""What is measured in a voice call, and the checks that limit it. None of it needs the voice extra."""

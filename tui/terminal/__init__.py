"""The app's dealings with the terminal: its driver, the order of keys, themes, and $EDITOR."""

"""What an open app keeps and follows: reloading, watching, settings, recent files, filters."""

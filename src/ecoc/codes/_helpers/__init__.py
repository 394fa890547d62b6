"""What several designs share. Nothing here knows of a design."""

"""What a map shows, whether it is drawn as a picture or as a page."""

"""Records episodes, and shows them as a page, a GIF or a live view."""

"""What a visitor of the dashboard may see, name and change."""

"""What the two reproduction scripts share."""

"""What values may reach each name and field, where they come from, and what a tool call does with them."""

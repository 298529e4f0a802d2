"""What people state in their notes: facts, preferences and instructions, and which of them still hold."""

"""The `socnav` commands. Each imports what is heavy inside its function."""

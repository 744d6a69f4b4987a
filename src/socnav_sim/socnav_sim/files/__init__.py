"""Reading and writing users' files, with errors that name the file and the field."""

"""What each expression of a program can be, so that plain Python is used where it is right."""

"""A whole repository as one file, which either kind of database can take."""

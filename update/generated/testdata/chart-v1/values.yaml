# Mine.
size: large

"""A module for each program's table. Its `layout` says what the columns hold, or gives None for another's."""

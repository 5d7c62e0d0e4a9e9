UPDATE room SET full_since = NULL, most_stored = NULL;

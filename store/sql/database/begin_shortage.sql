UPDATE room SET full_since = now() WHERE full_since IS NULL;

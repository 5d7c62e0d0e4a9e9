UPDATE room SET most_stored = greatest(most_stored, $1) WHERE full_since IS NOT NULL
RETURNING most_stored - $1 AS freed;

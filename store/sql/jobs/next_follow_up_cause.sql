SELECT coalesce((SELECT min(cause) FROM follow_ups WHERE cause > $1),
                (SELECT min(cause) FROM follow_ups), 0);

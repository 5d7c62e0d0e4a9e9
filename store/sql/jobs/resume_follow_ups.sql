SELECT resume_follow_ups($1);

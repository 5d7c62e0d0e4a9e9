SELECT * FROM resume_follow_ups($1);

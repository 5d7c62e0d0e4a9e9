SELECT EXISTS (SELECT FROM follow_ups WHERE cause = $1);

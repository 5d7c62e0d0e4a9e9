SELECT pg_notify('jobsubmit', $1);

SELECT job AS key FROM live WHERE placed ORDER BY job;

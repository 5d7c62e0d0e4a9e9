SELECT job FROM live WHERE placed ORDER BY job;

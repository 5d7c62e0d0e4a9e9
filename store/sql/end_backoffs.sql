SELECT end_backoffs();

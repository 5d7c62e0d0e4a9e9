VACUUM (SKIP_LOCKED) log_chunks, blob_chunks;

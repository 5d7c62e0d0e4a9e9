SELECT ((SELECT coalesce(sum(size), 0) FROM (SELECT DISTINCT id, size FROM packages) stored)
        + (SELECT coalesce(sum(size), 0) FROM packs)
        + (SELECT coalesce(sum(manifest_size), 0) FROM trees)
        + (SELECT coalesce(sum(stored), 0) FROM ray_sections)
        + (SELECT coalesce(sum(octet_length(kept) + octet_length(recent)), 0) FROM curves)
        + (SELECT coalesce(sum(output_bytes - coalesce(output_tree_bytes, 0) + log_offset(log_end)
                               - coalesce(log_offset(gap_end) - log_offset(gap_start), 0)), 0)
           FROM runs))::bigint AS bytes;

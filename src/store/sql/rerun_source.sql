SELECT secrets, coalesce(checkpoint, id)::text AS checkpoint FROM jobs WHERE key = $1;

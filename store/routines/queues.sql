-- Named queues.

-- The lock keeps the queue from being deleted until the caller's jobs can be seen in it.
CREATE FUNCTION use_queue(queue_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM queues WHERE name = queue_name FOR KEY SHARE;
    IF NOT FOUND THEN
        PERFORM refuse('queue_not_found', ARRAY[queue_name], 'queue');
    END IF;
END $$;

CREATE FUNCTION put_queue(queue_name text, body text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO queues VALUES (queue_name, body) ON CONFLICT (name) DO UPDATE SET settings = body;
    PERFORM announce('c0');
END $$;

CREATE FUNCTION delete_queue(queue_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF queue_name = 'default' THEN
        PERFORM refuse('default_queue');
    END IF;
    DELETE FROM queues WHERE name = queue_name;
    IF NOT FOUND THEN
        PERFORM refuse('queue_not_found', ARRAY[queue_name]);
    END IF;
    IF EXISTS (SELECT FROM live WHERE (SELECT queue FROM jobs WHERE key = job) = queue_name) THEN
        PERFORM refuse('queue_in_use', ARRAY[queue_name]);
    END IF;
    PERFORM announce('c0');
END $$;

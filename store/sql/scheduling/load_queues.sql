SELECT name, settings FROM queues ORDER BY name COLLATE "C";

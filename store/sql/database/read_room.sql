SELECT current_setting('transaction_read_only')::boolean AS read_only,
       full_since IS NOT NULL AS is_full, pg_relation_size(reserve_table()) AS reserve
FROM room;

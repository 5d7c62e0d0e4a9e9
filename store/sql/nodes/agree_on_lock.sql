SELECT agree_on_lock($1, $2, $3, $4) AS lock;

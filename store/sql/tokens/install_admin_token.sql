SELECT * FROM install_admin_token($1, $2, $3);

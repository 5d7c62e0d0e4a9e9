-- No server writes to a blob while the disk is full, so by now every upload has ended or failed.
UPDATE blobs SET loose_since = '-infinity'
WHERE loose_since > '-infinity' AND (SELECT full_since FROM room) < now() - interval '1 minute';

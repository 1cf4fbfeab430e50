-- Removes the keys. Their memory is freed in the background.
return redis.call('UNLINK', hash, rows, log)

retry: {max_retries: 3, backoff_factor: 1.5}

retry: {max_retries: 3, base_delay_seconds: 2}

"""What the integration tests, the end-to-end tests and the benchmark share."""

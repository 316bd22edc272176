"""What every service runs on: settings, gRPC, HTTP, TLS, Kafka and telemetry."""

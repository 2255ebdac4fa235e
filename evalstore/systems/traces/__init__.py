"""OpenTelemetry spans: capturing those of a trial, and reading them as a transcript."""

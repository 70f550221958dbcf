"""Exports for the engines that a team already runs: Parquet tables and OpenTelemetry traces."""

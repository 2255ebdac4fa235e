"""CSV, JSON, YAML, Excel and Parquet as rows."""

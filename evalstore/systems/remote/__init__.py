"""Systems that are asked over HTTP: models and services."""

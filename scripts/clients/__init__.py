"""Generates the client libraries' types and operations from the server's /openapi.json."""

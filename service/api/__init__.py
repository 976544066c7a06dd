"""REST, WebSocket and the dashboard's files."""

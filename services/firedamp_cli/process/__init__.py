"""Services as a process: their loops and tasks, the HTTP server, and the probes."""

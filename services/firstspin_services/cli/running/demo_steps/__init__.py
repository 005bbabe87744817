"""What `demo` does once the system is up."""

"""Whether the iterations of a kernel's loop may run at once."""

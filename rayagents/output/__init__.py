"""What people read: the report on many games, and the trace of one."""

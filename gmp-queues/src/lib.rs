//! Work-stealing run queues.

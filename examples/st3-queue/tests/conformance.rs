//! The tests that every backend must pass.

gmp_queues::conformance_tests!(st3_queue::St3Queue);

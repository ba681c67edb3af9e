//! `RUSTFLAGS="--cfg gmp_loom" cargo test --release --test loom` runs the models.

gmp_queues::loom_tests!(st3_queue::St3Queue);

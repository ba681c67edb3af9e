//! `RUSTFLAGS="--cfg gmp_loom -C debug-assertions" cargo test --release --test loom` runs the models.

gmp_queues::loom_tests!(st3_queue::St3Queue);

//! Other crates on gmp. They are tested here so that the runtime's own tests stay quick to build.

//! Each line must be refused with the message beside it.

#[gmp_runtime::test(prcs = 2)] async fn a() {} // error: unknown setting `prcs`; choose from: seeds, procs
#[gmp_runtime::test(seeds)] async fn b() {} // error: `seeds` needs a value
#[gmp_runtime::test(seeds = 0)] async fn c() {} // error: `seeds` must be a whole number from 1
#[gmp_runtime::test(seeds = "9")] async fn d() {} // error: `seeds` must be a whole number from 1
#[gmp_runtime::test(procs = 1, procs = 2)] async fn e() {} // error: `procs` is given twice
#[gmp_runtime::test] async fn f(_: u8) {} // error: takes no arguments
#[gmp_runtime::test] async fn g<T>() {} // error: cannot be generic
#[gmp_runtime::test] unsafe fn h() {} // error: cannot be `const` or `unsafe`
#[gmp_runtime::test] #[test] fn i() {} // error: needs no other test attribute
#[gmp_runtime::test] struct J; // error: goes on a function
#[gmp_runtime::main(procs = 0)] async fn k() {} // error: `procs` must be a whole number from 1
#[gmp_runtime::main(seeds = 9)] async fn main() {} // error: only for `#[gmp_runtime::test]`

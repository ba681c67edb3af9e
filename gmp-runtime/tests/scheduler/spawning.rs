use crate::common::on_every_runtime;
use gmp_runtime::{spawn, yield_now};

#[test]
fn every_g_gives_its_output_to_its_handle() {
    on_every_runtime(&[1, 2, 8], |rt| {
        let root = || async {
            let square = |n: u64| async move {
                yield_now().await;
                n * n
            };
            let handles: Vec<_> = (0..20_000).map(|n| spawn(square(n))).collect();
            for (n, handle) in (0..).zip(handles) {
                assert_eq!(handle.await.unwrap(), n * n);
            }
        };
        rt.block_on(root());
        rt.block_on(rt.spawn(root())).unwrap();
        assert!(rt.shutdown(std::time::Duration::MAX).is_clean());
    });
}

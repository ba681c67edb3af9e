//! An id names one G for good.

use crate::common::{eventually, in_g, on_every_runtime};
use gmp_runtime::{scope, spawn};
use std::collections::HashSet;
use std::future::pending;

#[test]
fn no_id_is_used_again_by_a_cell_a_thread_or_a_runtime() {
    let mut seen = HashSet::new();
    on_every_runtime(&[2], |rt| {
        for _ in 0..3 {
            let inside = in_g(&rt, async {
                let mut ids = Vec::new();
                for _ in 0..300 {
                    let mut g = spawn(async {});
                    (&mut g).await.unwrap();
                    ids.push(g.id());
                }
                ids
            });
            for id in inside.into_iter().chain([rt.spawn(async {}).id()]) {
                assert!(seen.insert(id.to_string()), "{id} twice");
            }
        }
    });
}

#[test]
fn handles_errors_and_the_dump_agree() {
    on_every_runtime(&[1], |rt| {
        let g = rt.spawn(pending::<()>());
        let (id, abort) = (g.id(), g.abort_handle());
        eventually(|| rt.dump().to_string().contains(&format!("(id {id})")));
        assert_eq!(rt.dump().groups[0].ids, [id]);
        abort.abort();
        let error = g.wait().unwrap_err();
        assert_eq!((error.id(), abort.id()), (id, id));
        assert_eq!(error.to_string(), format!("the G was cancelled (id {id})"));

        rt.block_on(async {
            scope(|s| {
                let child = s.go(|| panic!("on purpose"));
                let id = child.id();
                assert_eq!(child.join().map_err(|error| error.id()), Err::<(), _>(id));
            });
        });
    });
}

//! Cancelling a tree of contexts.

#[path = "../../src/ctx/tree.rs"]
#[expect(dead_code, reason = "only the deadlock report asks whether a tree has waiters")]
mod tree;

use crate::harness::{Witness, bounded};
use crate::race;
use std::rc::Rc;
use std::sync::Arc;
use tree::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelCause {
    Cancel,
    Deadline,
    ShutdownSignal,
}

struct Tree {
    root: Arc<Node>,
    child: Arc<Node>,
    earlier: Witness,
}

impl Tree {
    fn new() -> Rc<Self> {
        let root = Node::root();
        Rc::new(Self { child: root.child(None), root, earlier: Witness::default() })
    }

    fn cancel(&self) {
        self.earlier.set();
        self.root.cancel(CancelCause::Cancel);
    }
}

/// A context that is made while its ancestor is cancelled ends too.
#[test]
fn a_new_context_does_not_escape_a_cancel() {
    bounded(3, || {
        let mut new = None;
        race(&Tree::new(), &[Tree::cancel], |tree| new = Some(tree.child.child(None)));
        assert_eq!(new.unwrap().cause(), Some(CancelCause::Cancel));
    });
}

/// When either of two racing cancels returns, every descendant has ended.
#[test]
fn a_second_cancel_returns_only_when_the_tree_has_ended() {
    bounded(3, || {
        race(&Tree::new(), &[Tree::cancel], |tree| {
            tree.root.cancel(CancelCause::ShutdownSignal);
            assert!(tree.child.cause().is_some());
        });
    });
}

/// A thread that learns of a context's cause sees all that its canceller did before.
#[test]
fn a_cause_shows_what_the_canceller_did_before() {
    let ways_to_learn: [fn(&Node) -> Option<CancelCause>; 2] =
        [Node::cause, |node| Some(node.record(CancelCause::Deadline))];
    for learn in ways_to_learn {
        bounded(3, move || {
            race(&Tree::new(), &[Tree::cancel], |tree| {
                let is_cancelled = learn(&tree.root) == Some(CancelCause::Cancel);
                assert!(!is_cancelled || tree.earlier.is_seen());
            });
        });
    }
}

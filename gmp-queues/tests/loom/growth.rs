//! A Chase-Lev buffer is replaced while thieves read it.

mod chase_lev {
    use gmp_queues::{ChaseLev, ChaseLevWithEpoch, Owner, flush_deferred};

    use crate::rig::{bounded, drain, exhaustive, push, queue_of, with_thieves};

    /// Each item is taken once, in order, while the buffer grows under a thief.
    #[test]
    fn grows_under_a_thief() {
        for (len, pushes) in [(2, 1), (4, 1), (1, 4)] {
            exhaustive(move || {
                let (mut owner, stealer) = queue_of::<ChaseLev>(len);
                with_thieves::<ChaseLev>(1, &stealer, || push(&mut owner, pushes));
                assert!(drain(&mut owner).is_sorted());
            });
        }
    }

    /// A thief takes each item once though the buffer is replaced in the middle of its batch.
    ///
    /// The second item of the batch is replaced by one that only the new buffer holds.
    #[test]
    fn is_replaced_in_the_middle_of_a_batch() {
        exhaustive(|| {
            let (mut owner, stealer) = queue_of::<ChaseLev>(3);
            with_thieves::<ChaseLev>(1, &stealer, || {
                owner.pop();
                owner.pop();
                push(&mut owner, 1);
            });
        });
    }

    /// Each item is taken once while the buffer shrinks and grows again under a thief.
    #[test]
    fn shrinks_and_grows_again_under_a_thief() {
        exhaustive(|| {
            let (mut owner, stealer) = queue_of::<ChaseLev>(3);
            owner.pop();
            with_thieves::<ChaseLev>(1, &stealer, || {
                owner.pop();
                push(&mut owner, 2);
            });
        });
    }

    /// Each item is taken once while the buffer grows under two thieves.
    #[test]
    fn grows_under_two_thieves() {
        bounded(2, || {
            let (mut owner, stealer) = queue_of::<ChaseLev>(2);
            with_thieves::<ChaseLev>(2, &stealer, || push(&mut owner, 2));
        });
    }

    /// With real epochs, a replaced buffer is freed only after a thief's last read of it.
    ///
    /// Each buffer has a canary, which fails the model if a read does not happen before the free.
    #[test]
    fn epochs_keep_an_old_buffer_alive_for_a_thief() {
        bounded(1, || {
            let (mut owner, stealer) = queue_of::<ChaseLevWithEpoch>(2);
            with_thieves::<ChaseLevWithEpoch>(1, &stealer, || {
                push(&mut owner, 1);
                flush_deferred();
            });
        });
    }

    /// With no thief at work, a flush frees every buffer that was replaced.
    #[test]
    fn a_flush_frees_old_buffers() {
        exhaustive(|| {
            let (_owner, _stealer) = queue_of::<ChaseLevWithEpoch>(3);
            assert_eq!(ChaseLevWithEpoch::buffers_waiting(), 1);
            flush_deferred();
            assert_eq!(ChaseLevWithEpoch::buffers_waiting(), 0);
        });
    }
}

//! The product's own lock-free files, compiled with loom's atomics. Each test runs in every order
//! that the memory model allows.
#![allow(dead_code)]

extern crate self as kp_core;

#[path = "../../kp-core/src/record/backlog.rs"]
mod backlog;
#[path = "../../kp-core/src/chain/exclusion.rs"]
mod exclusion;
#[path = "../../common/timeline/src/ring.rs"]
mod ring;
#[path = "../../kp-core/src/os/shortcut.rs"]
mod shortcut;
#[path = "../../kp-core/src/record/timing.rs"]
mod timing;

mod os {
    pub use loom::sync::atomic;

    /// The kernel's promise: once the heavy half has run, the light one acts as a full barrier.
    pub mod barrier {
        use std::cell::Cell;

        pub use loom::thread::yield_now as pause;

        use super::atomic::{Ordering, fence};

        thread_local! {
            pub static IS_AVAILABLE: Cell<bool> = const { Cell::new(false) };
        }

        pub fn is_available() -> bool {
            IS_AVAILABLE.get()
        }

        pub fn light() {
            is_available().then(heavy);
        }

        pub fn heavy() -> bool {
            fence(Ordering::SeqCst);
            true
        }
    }
}

use backlog::{Backlog, Call};
use exclusion::{Exclusion, HostKernels};
use loom::cell::Cell;
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use loom::thread::spawn;
use ring::{Op, Record, Ring};
use shortcut::{Owner, Shortcut};
use timing::Timing;

fn shared<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

#[test]
fn a_reader_never_counts_a_call_both_as_open_and_as_ended() {
    loom::model(|| {
        let timing = shared(Timing::default());
        timing.start(10);
        let writer = spawn(|| timing.stop(15, false));
        let seen = timing.read();
        assert!(seen.started == 0 || (seen.calls, seen.ticks.total) == (0, 0));
        writer.join().unwrap();
        let seen = timing.read();
        assert_eq!((seen.started, seen.calls, seen.ticks.total, seen.squares), (0, 1, 5, 25));
    });
}

#[test]
fn a_reader_sees_each_call_once_and_whole_whether_it_is_filed_or_in_the_backlog() {
    loom::model(|| {
        let (backlog, filed) =
            (shared(Backlog::<2>::new()), shared(loom::sync::Mutex::new(Vec::new())));
        let calls =
            [1, 2, 3].map(|node| Call { node, end: 10 * u64::from(node), ticks: node.into() });
        let catch_up = |filed: &mut Vec<Call>| filed.extend(backlog.since(filed.len()));
        let read = || {
            let filed = filed.lock().unwrap();
            let mut copy = filed.clone();
            catch_up(&mut copy);
            copy
        };
        let writer = spawn(move || {
            for call in calls {
                backlog.add(call).then(|| catch_up(&mut filed.lock().unwrap()));
            }
        });
        assert!(calls.starts_with(&read()));
        writer.join().unwrap();
        assert_eq!(read(), calls);
    });
}

/// loom reports a read of the cell that is not ordered after its write.
struct Slot(Owner, Cell<usize>);

// SAFETY: loom checks each access to the cell.
#[allow(unsafe_code)]
unsafe impl Sync for Slot {}

impl AsRef<Owner> for Slot {
    fn as_ref(&self) -> &Owner {
        &self.0
    }
}

fn slot_of(thread: usize) -> &'static Slot {
    shared(Slot(Owner(AtomicUsize::new(thread)), Cell::new(thread)))
}

fn shortcut() -> (&'static Shortcut<Slot>, &'static AtomicBool) {
    (shared(Shortcut(AtomicPtr::default())), shared(AtomicBool::new(false)))
}

#[test]
fn threads_that_share_a_shortcut_find_no_slot_but_their_own() {
    loom::model(|| {
        let (shortcut, closed) = shortcut();
        let live = move |thread| {
            let slot = slot_of(thread);
            let has_claimed = shortcut.claim(slot, closed);
            assert_eq!(shortcut.find(thread).map(|it| it.1.get()), has_claimed.then_some(thread));
            shortcut.release(slot);
        };
        let other = spawn(move || live(1));
        live(2);
        other.join().unwrap();
    });
}

#[test]
fn a_claim_that_races_with_finalize_leaves_the_shortcut_free() {
    loom::model(|| {
        let (shortcut, closed) = shortcut();
        let thread = spawn(|| shortcut.claim(slot_of(1), closed));
        Shortcut::close(std::slice::from_ref(shortcut), closed);
        thread.join().unwrap();
        assert!(shortcut.find(1).is_none());
    });
}

#[test]
fn a_fence_and_a_host_kernel_never_overlap() {
    for has_heavy_barrier in [false, true] {
        loom::model(move || {
            os::barrier::IS_AVAILABLE.set(has_heavy_barrier);
            let (exclusion, kernels) = (shared(Exclusion::new()), shared(HostKernels::default()));
            // It stands for what Kokkos's lock protects.
            let instance = slot_of(0);
            let thread = spawn(|| {
                exclusion.enter_host_kernel(kernels);
                instance.1.set(1);
                kernels.leave();
            });
            let fence =
                || exclusion.outside_host_kernels(|| [kernels].into_iter(), || instance.1.set(2));
            fence();
            thread.join().unwrap();
            assert!(fence());
        });
    }
}

#[test]
fn the_ring_hands_over_each_record_once_in_order_and_pairs_whole() {
    loom::model(|| {
        let ring = Ring::<2>::new();
        let record = |number| Record { op: Op::End, subject: number, ticks: number.into() };
        let writer = spawn(move || {
            ring.push([record(1), record(2)]);
            let has_room = ring.room() > 0;
            has_room.then(|| ring.push([record(3)])).is_some()
        });
        let mut seen = Vec::new();
        let mut drain = || {
            let unread = ring.unread();
            seen.extend(unread.clone().map(|place| ring.get(place)));
            ring.release_up_to(unread.end);
            assert_ne!(seen.len(), 1);
        };
        drain();
        drain();
        let written = 2 + u32::from(writer.join().unwrap());
        drain();
        assert_eq!(seen, (1..=written).map(record).collect::<Vec<_>>());
    });
}

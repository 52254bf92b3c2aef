//! A thread that calls hooks. Before it changes places, it logs how far its ring has grown. So a
//! record belongs to the first stretch that reaches its end, and all later ones to one place.

use std::mem::take;

use kp_core::{Stretch, StretchLog};
use kp_profile::host::Category;

use crate::activity::{Activity, is_under_openmp, is_work};
use crate::process::Reader;
use crate::ring::{self, Record, Ring};
use crate::tally::{Spent, Tally};
use crate::unwind::Frame;

/// A thread that stays this long in one place has its stack told.
const STANDSTILL_NS: u64 = 1_000_000_000;

pub struct Launcher {
    pub thread: i32,
    pub ring: Option<Ring>,
    log: &'static StretchLog,
    /// Since the last stretch.
    pending: Spent,
    /// Since when it has been off its core, and whether it could have run on.
    off: Option<(u64, bool)>,
    last_moved: u64,
    last_frames: Vec<Frame>,
}

impl Launcher {
    pub fn new(thread: i32, ring: Ring, log: &'static StretchLog) -> Launcher {
        let (pending, off, last_frames) = Default::default();
        let (ring, last_moved) = (Some(ring), ring::now());
        Launcher { thread, ring, log, pending, off, last_moved, last_frames }
    }

    /// Returns the stretches that it has read.
    pub fn collect(&mut self, reader: &mut Reader) -> Vec<Stretch> {
        // The ring comes first, so that the log has every stretch that ends in what is read.
        let Some(written) = self.ring.as_ref().map(Ring::written) else { return Vec::new() };
        let Some(stretches) = self.log.take() else { return Vec::new() };
        let Some(mut ring) = self.ring.take() else { return Vec::new() };
        let written = stretches.last().map_or(written, |last| last.written.max(written));
        let mut unfiled = &stretches[..];
        ring.read(written, |record, end| {
            let over;
            (over, unfiled) = unfiled.split_at(unfiled.partition_point(|it| it.written < end));
            over.iter().for_each(|stretch| self.file(stretch, &mut reader.tally));
            self.take_in(record, reader);
        });
        unfiled.iter().for_each(|stretch| self.file(stretch, &mut reader.tally));
        self.ring = Some(ring);
        if !stretches.is_empty() {
            self.last_moved = ring::now();
        }
        stretches
    }

    fn take_in(&mut self, record: Record, reader: &mut Reader) {
        match record {
            Record::Sample { in_system, registers, stack, .. } => {
                let frames = reader.unwinder.frames(registers, stack);
                let category = if in_system { Category::System } else { Category::Code };
                self.pending.sample(Activity::of(&frames, category));
                self.pending.work_samples += u64::from(is_work(&frames));
                self.pending.is_under_openmp |= is_under_openmp(&frames);
                self.last_frames = frames;
            }
            Record::SwitchOut { time, is_preempted } => self.off = Some((time, is_preempted)),
            Record::SwitchIn { time } => {
                add_wait(&mut self.pending, self.off.take(), time);
            }
            other => {
                self.off = self.off.filter(|_| !matches!(other, Record::Lost(_)));
                reader.take_in(other);
            }
        }
    }

    fn file(&mut self, stretch: &Stretch, tally: &mut Tally) {
        let (spent, place) = (take(&mut self.pending), stretch.place);
        self.last_frames.clear();
        if !stretch.is_kernel {
            tally.add(place, spent);
        } else if spent.work_samples > 0 || spent.is_under_openmp {
            tally.add_work(place, self.thread, spent.work_samples, spent.is_under_openmp);
        }
    }

    /// A blocked thread gives no samples, so it is looked at.
    pub fn look(&mut self, reader: &mut Reader) {
        if let Some((_, false)) = self.off {
            let frames = reader.unwinder.frames_of_blocked(self.thread);
            if !frames.is_empty() && self.ring.as_ref().is_some_and(Ring::is_read) {
                self.pending.look(Activity::of(&frames, Category::Blocked));
                self.last_frames = frames;
            }
        }
    }

    /// Adds what it has spent in the place where it is now.
    pub fn add_pending(&self, tally: &mut Tally) {
        let mut spent = self.pending.clone();
        add_wait(&mut spent, self.off, ring::now());
        match self.log.innermost() {
            (place, true) => tally.forget_kernel(place),
            (place, false) => tally.add(place, spent),
        }
    }

    /// The thread has gone, and another may take over its tree.
    pub fn leave(&mut self) {
        (self.ring, self.off, self.pending) = Default::default();
    }

    pub fn end(&mut self) {
        add_wait(&mut self.pending, self.off.take(), ring::now());
        self.ring = None;
    }

    pub fn standing_frames(&self) -> Option<&[Frame]> {
        let stands = self.ring.is_some() && ring::now() > self.last_moved + STANDSTILL_NS;
        (stands && !self.last_frames.is_empty()).then_some(&self.last_frames)
    }
}

fn add_wait(spent: &mut Spent, off: Option<(u64, bool)>, until: u64) {
    match off {
        Some((since, true)) => spent.core_wait_ns += until.saturating_sub(since),
        Some((since, false)) => spent.blocked_ns += until.saturating_sub(since),
        None => {}
    }
}

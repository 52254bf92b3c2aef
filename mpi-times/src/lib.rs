//! Times the program's MPI calls. This library is no tool: with `KP_MPI_TIMES=1` the first library
//! of the list loads it.
//!
//! ```text
//! caller -> its import slot -> a stub -> the head's hooks, around whatever the slot held before
//! ```
//!
//! It reads no argument and calls no MPI function, so it needs to know nothing of which MPI it is.
#![allow(unsafe_code)]
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod calls;
mod imports;
mod redirect;
mod stubs;

use std::sync::OnceLock;

use kp_core::{MpiHooks, MpiSource, Run};

struct Source;

static HEAD: OnceLock<(&'static Run, MpiHooks)> = OnceLock::new();

kp_core::export_add_on!(dyn MpiSource, &Source);

impl MpiSource for Source {
    fn attach(&self, run: &'static Run, hooks: MpiHooks) {
        HEAD.get_or_init(|| {
            redirect::keep_apart_from_forks();
            (run, hooks)
        });
        self.refresh();
    }

    fn refresh(&self) {
        redirect::refresh();
    }
}

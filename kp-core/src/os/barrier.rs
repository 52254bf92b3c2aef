//! A memory barrier in two unequal halves: one is free, and the other interrupts every thread.
#![allow(unsafe_code)]

use std::sync::atomic::{Ordering, compiler_fence};

fn membarrier(command: libc::c_int) -> libc::c_long {
    // SAFETY: the call touches no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
}

/// Before Linux 4.14, and in some sandboxes, there is no heavy half.
pub fn is_available() -> bool {
    let commands = membarrier(libc::MEMBARRIER_CMD_QUERY);
    commands > 0 && commands & libc::c_long::from(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0
}

#[inline(always)]
pub fn light() {
    compiler_fence(Ordering::SeqCst);
}

/// Makes each other thread's [`light`] a full barrier. Returns false if it could not.
pub fn heavy() -> bool {
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0
        && membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0
}

pub fn pause() {
    super::uncancelled(|| std::thread::sleep(std::time::Duration::from_micros(10)));
}

//! Whether a stream is being captured into a graph. A fence is an error then, which ends the program.
//!
//! Both vendors refuse a question about the legacy stream while a blocking stream is captured, and
//! leave the capture as it is. Kokkos's own streams are blocking ones.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use super::Library;

const IMPLICIT_CAPTURE: u32 = 906;
const CUDA_LEGACY_STREAM: usize = 1;

type IsCapturing = unsafe extern "C" fn(stream: usize, status: *mut u32) -> u32;
type LastError = unsafe extern "C" fn() -> u32;

enum Driver {
    Cuda(IsCapturing),
    Hip { is_capturing: IsCapturing, peek_at_error: LastError, take_error: LastError },
}

/// Only a driver that the program has loaded is asked.
fn find_driver() -> Option<Driver> {
    // SAFETY: these are the vendors' signatures.
    unsafe {
        let cuda = || Library::already_open("libcuda.so.1")?.symbol("cuStreamIsCapturing");
        cuda().map(Driver::Cuda).or_else(|| {
            let hip = Library::loaded_with("hipStreamIsCapturing")?;
            Some(Driver::Hip {
                is_capturing: hip.symbol("hipStreamIsCapturing")?,
                peek_at_error: hip.symbol("hipPeekAtLastError")?,
                take_error: hip.symbol("hipGetLastError")?,
            })
        })
    }
}

pub fn is_capturing() -> bool {
    static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();
    let mut status = 0;
    // SAFETY: each stream is the vendor's name for the legacy one, and the status is writable.
    let answer = unsafe {
        match *DRIVER.get_or_init(find_driver) {
            None => 0,
            Some(Driver::Cuda(is_capturing)) => is_capturing(CUDA_LEGACY_STREAM, &mut status),
            Some(Driver::Hip { is_capturing, peek_at_error, take_error }) => {
                // HIP keeps the refusal as the thread's last error, where Kokkos would find it.
                let (earlier, answer) = (peek_at_error(), is_capturing(0, &mut status));
                (earlier == 0 && answer != 0).then(|| take_error());
                answer
            }
        }
    };
    answer == IMPLICIT_CAPTURE
}

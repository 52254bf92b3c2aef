//! Memory that is never freed, because other threads or libraries may use it at any time.
#![allow(unsafe_code)]

use std::ffi::CStr;

use bumpalo::Bump;

/// A leak checker in the host would report, and fail the program for, what nothing points to.
static ADDRESSES: boxcar::Vec<usize> = boxcar::Vec::new();

/// For a value whose other pointers may all be dropped before the process ends.
pub fn lasting<T: ?Sized>(value: Box<T>) -> &'static mut T {
    let value = Box::leak(value);
    ADDRESSES.push(std::ptr::from_ref(value).addr());
    value
}

/// Copies of labels that never move.
#[derive(Default)]
pub struct Arena(Option<&'static mut Bump>);

impl Arena {
    pub fn keep(&mut self, label: &CStr) -> &'static CStr {
        let bump = self.0.get_or_insert_with(|| lasting(Box::default()));
        let copy: *const [u8] = bump.alloc_slice_copy(label.to_bytes_with_nul());
        // SAFETY: the bytes are a C string's, and the arena is neither reset nor dropped.
        unsafe { CStr::from_bytes_with_nul_unchecked(&*copy) }
    }
}

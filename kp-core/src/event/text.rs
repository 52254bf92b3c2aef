//! The text that Kokkos lends to a hook.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

/// A C string that is only measured if someone asks. It may be empty and need not be UTF-8.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    text: *const c_char,
    is_lasting: bool,
    borrow: PhantomData<&'a CStr>,
}

impl<'a> Label<'a> {
    /// # Safety
    /// `text` is null, or a C string that stays unchanged for `'a`.
    #[inline]
    pub unsafe fn from_ptr(text: *const c_char) -> Label<'a> {
        let text = if text.is_null() { c"".as_ptr() } else { text };
        Label { text, is_lasting: false, borrow: PhantomData }
    }

    /// A [`crate::LabelCache`] does not copy such a label, and knows it again by its address.
    #[inline]
    pub fn lasting(text: &'static CStr) -> Label<'a> {
        Label { is_lasting: true, ..text.into() }
    }

    pub(crate) fn as_lasting(self) -> Option<&'static CStr> {
        // SAFETY: only `lasting` sets the mark.
        self.is_lasting.then(|| unsafe { CStr::from_ptr(self.text) })
    }

    /// Never null.
    #[inline]
    pub fn as_ptr(self) -> *const c_char {
        self.text
    }

    #[inline]
    pub fn as_c_str(self) -> &'a CStr {
        // SAFETY: every constructor gives a C string that lives for 'a.
        unsafe { CStr::from_ptr(self.text) }
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.as_c_str().to_bytes()
    }

    #[inline]
    pub fn equals(self, other: &CStr) -> bool {
        // SAFETY: both are C strings.
        self.text == other.as_ptr() || unsafe { libc::strcmp(self.text, other.as_ptr()) == 0 }
    }

    #[inline]
    pub(crate) fn contains(self, part: &CStr) -> bool {
        // SAFETY: both are C strings.
        !unsafe { libc::strstr(self.text, part.as_ptr()) }.is_null()
    }

    /// As it was passed, made valid text.
    pub fn text(self) -> Cow<'a, str> {
        kp_profile::text::decode(self.bytes())
    }

    /// As reports show it. Demangling is slow: keep the result in a [`crate::LabelCache`].
    pub fn display_name(self) -> Cow<'a, str> {
        kp_profile::display_name(self.bytes())
    }
}

impl<'a> From<&'a CStr> for Label<'a> {
    #[inline]
    fn from(text: &'a CStr) -> Label<'a> {
        Label { text: text.as_ptr(), is_lasting: false, borrow: PhantomData }
    }
}

/// The name of a memory space. It may fill the array and lack a terminator.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Space([u8; 64]);

impl Space {
    #[cfg(test)]
    pub(crate) const fn named(name: &str) -> Space {
        let mut bytes = [0; 64];
        bytes.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Space(bytes)
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        CStr::from_bytes_until_nul(&self.0).map_or(&self.0, CStr::to_bytes)
    }

    pub fn name(&self) -> Cow<'_, str> {
        kp_profile::text::decode(self.bytes())
    }

    /// Tells a name that is shorter than this from every other. Kokkos pads it with zeros.
    #[inline(always)]
    pub(crate) fn start(&self) -> &[u8; 16] {
        self.0.first_chunk().unwrap_or(&[0; 16])
    }

    /// Whether memory in this space implies an accelerator.
    #[inline]
    pub(crate) fn is_device(&self) -> bool {
        let prefixes: [&[u8]; 5] = [b"Cuda", b"HIP", b"SYCL", b"OpenMPTarget", b"OpenACC"];
        !self.0.starts_with(b"Host") && prefixes.iter().any(|prefix| self.0.starts_with(prefix))
    }
}

//! Reads of this process's own memory that fail, where a plain one would crash: a library or a
//! stack may go at any moment.
#![allow(unsafe_code)]

use libc::{Elf64_Ehdr, Elf64_Phdr, iovec};

pub fn page_bytes() -> usize {
    // SAFETY: the call has no conditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// As much as is mapped from `address` on, up to `bytes`.
pub fn read(address: u64, bytes: usize) -> Vec<u8> {
    let mut copy = Vec::<u8>::new();
    if copy.try_reserve_exact(bytes).is_ok() {
        copy.resize(bytes, 0);
        let to = iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: bytes };
        let from = iovec { iov_base: address as *mut _, iov_len: bytes };
        // SAFETY: the call writes only to the vector, and checks the other range itself.
        let read = unsafe { libc::process_vm_readv(kp_core::os::thread_id(), &to, 1, &from, 1, 0) };
        copy.truncate(read.max(0) as usize);
    }
    copy
}

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn read_value<T>(address: u64) -> Option<T> {
    let bytes = read(address, size_of::<T>());
    // SAFETY: as the caller promises, and there are enough of them.
    (bytes.len() == size_of::<T>()).then(|| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

/// The segments of the ELF file that starts at `address`, if one does.
pub fn segments_at(address: u64) -> Option<Vec<Elf64_Phdr>> {
    // SAFETY: both kinds of header hold only integers.
    unsafe {
        let header: Elf64_Ehdr = read_value(address)?;
        let first = address.checked_add(header.e_phoff)?;
        let at = |number| first.wrapping_add(u64::from(number) * u64::from(header.e_phentsize));
        let segments = (0..header.e_phnum).map(|number| read_value(at(number)));
        header.e_ident.starts_with(b"\x7fELF\x02").then(|| segments.collect())?
    }
}

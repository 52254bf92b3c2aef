//! The slots through which a loaded module calls functions of other modules.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym};

/// GLOB_DAT and JUMP_SLOT.
const SLOT_RELOCATIONS: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };

// Tags of the dynamic section.
const PLT_RELOCATION_BYTES: i64 = 2;
const STRINGS: i64 = 5;
const SYMBOLS: i64 = 6;
const RELOCATIONS: i64 = 7;
const RELOCATION_BYTES: i64 = 8;
const PLT_RELOCATIONS: i64 = 23;
const RELATIVE_COUNT: i64 = 0x6fff_fff9;

pub struct Module<'a> {
    /// What the loader has added to the addresses in the file.
    bias: usize,
    segments: &'a [Elf64_Phdr],
}

impl Module<'_> {
    pub fn of(loaded: &libc::dl_phdr_info) -> Module<'_> {
        // SAFETY: the loader keeps that many headers there.
        let segments = unsafe { from_raw_parts(loaded.dlpi_phdr, loaded.dlpi_phnum.into()) };
        Module { bias: loaded.dlpi_addr as usize, segments }
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.bias.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    pub fn holds(&self, address: usize) -> bool {
        self.ranges(libc::PT_LOAD).any(|range| range.contains(&address))
    }

    /// Whether a slot with this content is as the file has it, or is that of a missing weak symbol.
    pub fn is_unset(&self, content: usize) -> bool {
        content == 0 || self.bias != 0 && self.holds(self.bias.wrapping_add(content))
    }

    fn value(&self, tag: i64) -> Option<usize> {
        let section = self.ranges(libc::PT_DYNAMIC).next()?;
        // SAFETY: the section is mapped, and holds pairs of words.
        let entries: &[[i64; 2]] =
            unsafe { from_raw_parts(section.start as _, section.len() / 16) };
        let mut entries = entries.iter().take_while(|entry| entry[0] != 0);
        entries.find(|entry| entry[0] == tag).map(|entry| entry[1] as usize)
    }

    /// The loader adds the bias in place, unless the section is read-only.
    fn address(&self, tag: i64) -> Option<usize> {
        let value = self.value(tag)?;
        [value, self.bias.wrapping_add(value)].into_iter().find(|&address| self.holds(address))
    }

    fn relocations(&self, table: i64, bytes: i64) -> &[Elf64_Rela] {
        let count = self.value(bytes).unwrap_or(0) / size_of::<Elf64_Rela>();
        // SAFETY: the loader has read the same table.
        self.address(table).map_or(&[], |start| unsafe { from_raw_parts(start as _, count) })
    }

    /// Visits the slot of each symbol that the module does not define itself.
    pub fn each_import(&self, mut visit: impl FnMut(&[u8], Slot)) {
        let Some((symbols, strings)) = self.address(SYMBOLS).zip(self.address(STRINGS)) else {
            return;
        };
        let with_no_symbol = self.value(RELATIVE_COUNT).unwrap_or(0);
        let data = self.relocations(RELOCATIONS, RELOCATION_BYTES).iter().skip(with_no_symbol);
        let all = data.chain(self.relocations(PLT_RELOCATIONS, PLT_RELOCATION_BYTES));
        for it in
            all.filter(|it| SLOT_RELOCATIONS.contains(&(it.r_info as u32)) && it.r_addend == 0)
        {
            // SAFETY: a relocation names a symbol of its module, and that a C string.
            unsafe {
                let symbol = &*(symbols as *const Elf64_Sym).add((it.r_info >> 32) as usize);
                if symbol.st_shndx == 0 {
                    let name = CStr::from_ptr((strings + symbol.st_name as usize) as *const c_char);
                    visit(name.to_bytes(), Slot(self.bias.wrapping_add(it.r_offset as usize)));
                }
            }
        }
    }
}

/// The address of one.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot(usize);

impl Slot {
    /// # Safety
    /// Here and below: the module stays loaded during the call.
    pub unsafe fn read(self) -> usize {
        // SAFETY: as the caller promises.
        unsafe { AtomicUsize::from_ptr(self.0 as _) }.load(Relaxed)
    }

    /// Leaves the page's protection as it was: the loader may have made it read-only, and another
    /// tool may count on having made it writable. Returns false if the system refuses.
    ///
    /// # Safety
    /// No other thread changes that protection meanwhile.
    pub unsafe fn replace(self, old: usize, new: usize) -> bool {
        // SAFETY: the page holds data of the module, and is written only once that is allowed.
        unsafe {
            let page = self.0 & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
            let protect = |access: c_int| libc::mprotect(page as *mut c_void, 1, access) == 0;
            let is_protected = self.is_read_only();
            if is_protected == Some(false)
                || is_protected.is_some() && protect(libc::PROT_READ | libc::PROT_WRITE)
            {
                _ = AtomicUsize::from_ptr(self.0 as _).compare_exchange(old, new, Release, Relaxed);
                return is_protected == Some(false) || protect(libc::PROT_READ);
            }
        }
        false
    }

    /// Has the kernel add 0 to the slot, which it does atomically or refuses.
    fn is_read_only(self) -> Option<bool> {
        let (operation, unused) = (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG, 0u32);
        let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
        // SAFETY: the call changes no memory.
        match unsafe {
            libc::syscall(libc::SYS_futex, &unused, operation, 0, 0usize, self.0, add_zero)
        } {
            0.. => Some(false),
            _ => (std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT))
                .then_some(true),
        }
    }
}

//! Which library an address is in, and a copy of its tables for unwinding.
//!
//! Linux tells of each new mapping of code, so the loader and its locks are never needed. A library
//! is read from memory when a sample first meets it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use framehop::ExplicitModuleSectionInfo;
use kp_core::os::{build_id, may_grow};
use kp_profile::text::decode;
use kp_profile::{Module, base_name};
use libc::Elf64_Phdr;

use crate::memory::{self, page_bytes};

/// No library has larger tables, or a larger note, unless its headers are damaged.
const MAX_TABLE_BYTES: u64 = 256 << 20;
const MAX_NOTE_BYTES: u64 = 4096;
/// Linkers put code at most this much further from the start in memory than it is in the file.
const MAX_SHIFT_BYTES: u64 = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The C and C++ libraries, whose inner functions tell a reader nothing.
    System,
    Mpi,
    OpenMp,
    Ours,
    Other,
}

impl Role {
    fn of(path: &str) -> Role {
        let name = base_name(path);
        let stem = name.split(['.', '-', '_']).next().unwrap_or(name);
        match stem {
            "libc" | "libm" | "libmvec" | "libstdc++" | "libc++" | "libgcc" | "libpthread"
            | "librt" | "libdl" | "ld" | "[vdso]" => Role::System,
            "libmpi" | "libmpich" | "libmpifort" | "libmpichfort" => Role::Mpi,
            "libgomp" | "libomp" | "libiomp5" | "libnvomp" | "libcraymp" => Role::OpenMp,
            "libkp" => Role::Ours,
            _ => Role::Other,
        }
    }
}

pub struct Loaded {
    /// Its place in [`Modules::known`].
    pub number: u32,
    pub role: Role,
    pub bias: u64,
    pub tables: Option<framehop::Module<Arc<[u8]>>>,
    /// `.eh_frame_hdr`, and its address in the file.
    index: (Arc<[u8]>, u64),
}

struct Mapping {
    end: u64,
    file_offset: u64,
    path: String,
    loaded: OnceCell<Loaded>,
}

#[derive(Default)]
pub struct Modules {
    mappings: BTreeMap<u64, Mapping>,
    /// Every module that a sample has met, also those that have been unloaded.
    pub known: Vec<Module>,
}

impl Modules {
    pub fn of_this_process() -> Modules {
        let (mut modules, maps) = (Modules::default(), std::fs::read("/proc/self/maps"));
        let mut add = |line: &str| {
            let fields: Vec<_> = line.splitn(6, ' ').collect();
            let &[range, access, offset, _, _, path] = &fields[..] else { return None };
            let number = |text| u64::from_str_radix(text, 16).ok();
            let (start, end) = range.split_once('-').filter(|_| access.contains('x'))?;
            modules.add(number(start)?, number(end)?, number(offset)?, path.trim_start());
            Some(())
        };
        decode(&maps.unwrap_or_default()).lines().for_each(|line| _ = add(line));
        modules
    }

    pub fn add(&mut self, start: u64, end: u64, file_offset: u64, path: &str) {
        while let Some((&old, _)) =
            self.mappings.range(..end).next_back().filter(|(_, old)| old.end > start)
        {
            self.mappings.remove(&old);
        }
        if path.starts_with('/') && path != "//anon" || path == "[vdso]" {
            let path = path.trim_end_matches(" (deleted)").into();
            self.mappings
                .insert(start, Mapping { end, file_offset, path, loaded: OnceCell::new() });
        }
    }

    pub fn at(&mut self, address: u64) -> Option<&Loaded> {
        let (&start, mapping) = self.mappings.range(..=address).next_back()?;
        let load = || mapping.load(start, &mut self.known);
        (address < mapping.end).then(|| mapping.loaded.get_or_init(load))
    }
}

impl Mapping {
    /// The load bias and the segments.
    fn find_headers(&self, start: u64) -> Option<(u64, Vec<Elf64_Phdr>)> {
        let nearest = start.checked_sub(self.file_offset)?;
        (0..=MAX_SHIFT_BYTES).step_by(page_bytes()).find_map(|shift| {
            let base = nearest.checked_sub(shift)?;
            let segments = memory::segments_at(base)?;
            let loads = || segments.iter().filter(|it| it.p_type == libc::PT_LOAD);
            let bias = base.wrapping_sub(loads().next()?.p_vaddr);
            let is_ours = |it: &Elf64_Phdr| {
                it.p_flags & libc::PF_X != 0
                    && bias.wrapping_add(it.p_vaddr).wrapping_sub(it.p_offset) == nearest
            };
            loads().any(is_ours).then_some((bias, segments))
        })
    }

    fn load(&self, start: u64, known: &mut Vec<Module>) -> Loaded {
        // Of a library that has gone again, only the name is left.
        let (bias, segments) = self.find_headers(start).unwrap_or_default();
        let read = |address: u64, bytes: u64| {
            let fits = bytes <= MAX_TABLE_BYTES && may_grow(bytes as usize);
            memory::read(bias.wrapping_add(address), if fits { bytes as usize } else { 0 })
        };
        let of_type = |wanted| segments.iter().filter(move |it| it.p_type == wanted);
        let mut notes = of_type(libc::PT_NOTE);
        let id = notes.find_map(|it| {
            let notes = read(it.p_vaddr, it.p_memsz.min(MAX_NOTE_BYTES));
            build_id(&notes, it.p_align.clamp(4, 8) as usize).map(Module::build_from_id)
        });
        let of_file = || Some(Module::build_from_file(&std::fs::metadata(&self.path).ok()?));
        let module =
            Module { path: self.path.clone(), build: id.or_else(of_file).unwrap_or_default() };
        let number = known.iter().position(|it| *it == module).unwrap_or(known.len());
        known.extend((number == known.len()).then_some(module));

        let index = of_type(libc::PT_GNU_EH_FRAME).next();
        let index = index.map(|it| (read(it.p_vaddr, it.p_memsz).into(), it.p_vaddr));
        let (index, index_at): (Arc<[u8]>, _) = index.unwrap_or_default();
        let tables = entries(&index).and_then(|entries| {
            let frames_at = index_at.wrapping_add_signed(4 + signed(&index[4..]));
            let last = entries.map(|entry| signed(&entry[4..])).max()?;
            let last = index_at.wrapping_add_signed(last);
            let end = last.wrapping_add_signed(4 + signed(read(last, 4).get(..4)?));
            let sections = ExplicitModuleSectionInfo {
                eh_frame: Some(read(frames_at, end.checked_sub(frames_at)?).into()),
                eh_frame_svma: Some(frames_at..end),
                eh_frame_hdr: Some(index.clone()),
                eh_frame_hdr_svma: Some(index_at..index_at + index.len() as u64),
                ..Default::default()
            };
            Some(framehop::Module::new(String::new(), start..self.end, bias, sections))
        });
        let (number, role) = (number as u32, Role::of(&self.path));
        Loaded { number, role, bias, tables, index: (index, index_at) }
    }
}

fn signed(bytes: &[u8]) -> i64 {
    bytes.first_chunk().map_or(0, |&word| i32::from_ne_bytes(word).into())
}

/// The start of each function and the place of its rules, in order, in the one encoding that
/// linkers use.
fn entries(index: &[u8]) -> Option<std::slice::ChunksExact<'_, u8>> {
    Some(index.strip_prefix(&[1, 0x1b, 0x03, 0x3b])?.get(8..)?.chunks_exact(8))
}

impl Loaded {
    /// The start of the function at `offset`, so that all its samples are one row. 0 if it is not known.
    pub fn function_at(&self, offset: u64) -> u64 {
        let (index, index_at) = &self.index;
        let table = entries(index).map_or(&[][..], |_| index[12..].as_chunks::<8>().0);
        let start = |entry: &[u8; 8]| index_at.wrapping_add_signed(signed(entry));
        let after = table.partition_point(|entry| start(entry) <= offset);
        table[..after].last().map_or(0, start)
    }
}

//! The calling thread's return addresses, by the unwinder that panics use, and the modules that they
//! are in.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;

use kp_profile::Module;

use super::library::each_loaded;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub return_address: usize,
    /// The stack pointer at the call that will return there.
    pub pointer: usize,
}

type Context = *mut c_void;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(Context, Context) -> c_int, data: Context) -> c_int;
    fn _Unwind_GetIP(context: Context) -> usize;
    fn _Unwind_GetCFA(context: Context) -> usize;
}

/// Fills `frames` from the innermost, and returns those that there are. Only for a thread's own stack:
/// nothing may mark the end of a fibre's.
pub fn backtrace(frames: &mut [Frame]) -> &[Frame] {
    const GO_ON: c_int = 0;
    const STOP: c_int = 5;
    extern "C" fn visit(context: Context, room: Context) -> c_int {
        // SAFETY: `room` is the iterator below, and the context is the unwinder's own.
        let (room, return_address, pointer) = unsafe {
            let room = &mut *room.cast::<std::slice::IterMut<Frame>>();
            (room, _Unwind_GetIP(context), _Unwind_GetCFA(context))
        };
        let frame = (return_address != 0).then(|| room.next()).flatten();
        frame.map(|frame| *frame = Frame { return_address, pointer }).map_or(STOP, |()| GO_ON)
    }
    let mut room = frames.iter_mut();
    // SAFETY: the callback matches the pointer that it is given.
    unsafe { _Unwind_Backtrace(visit, (&raw mut room).cast()) };
    let unused = room.len();
    &frames[..frames.len() - unused]
}

/// A module's code in this process.
pub struct Code {
    pub addresses: Range<usize>,
    /// An address less this is the one that the file has.
    pub bias: usize,
    pub module: Module,
}

/// `None` for code that no file holds.
pub fn code_at(address: usize) -> Option<Code> {
    let mut found = None;
    each_loaded(&mut |loaded| {
        // SAFETY: the loader keeps that many headers there.
        let headers =
            unsafe { std::slice::from_raw_parts(loaded.dlpi_phdr, loaded.dlpi_phnum.into()) };
        let bias = loaded.dlpi_addr as usize;
        let of_type = |wanted| {
            headers.iter().filter(move |it| it.p_type == wanted).map(|it| {
                let start = bias.wrapping_add(it.p_vaddr as usize);
                (start..start + it.p_memsz as usize, it.p_align as usize)
            })
        };
        let loaded_at = |at| of_type(libc::PT_LOAD).find(|it| it.0.contains(&at)).map(|it| it.0);
        let Some(addresses) = loaded_at(address) else { return };
        let id = of_type(libc::PT_NOTE).find_map(|(notes, alignment)| {
            loaded_at(notes.start).filter(|segment| notes.end <= segment.end)?;
            let start = std::ptr::with_exposed_provenance(notes.start);
            // SAFETY: they are inside a segment, which stays loaded during this visit.
            let notes = unsafe { std::slice::from_raw_parts(start, notes.len()) };
            build_id(notes, alignment.max(4)).map(Module::build_from_id)
        });
        found = Some((addresses, bias, id));
    });
    let (addresses, bias, id) = found?;
    let path = mapped_file(address)?;
    let (path, is_there) = path.strip_suffix(" (deleted)").map_or((&*path, true), |it| (it, false));
    let of_file =
        || Some(Module::build_from_file(&std::fs::metadata(path).ok().filter(|_| is_there)?));
    let module = Module { path: path.into(), build: id.or_else(of_file).unwrap_or_default() };
    Some(Code { addresses, bias, module })
}

/// That in a segment of notes.
pub fn build_id(mut notes: &[u8], alignment: usize) -> Option<&[u8]> {
    const GNU_BUILD_ID: usize = 3;
    loop {
        let word = |at: usize| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name_end, length) = (12 + word(0)?, word(4)?);
        let start = name_end.next_multiple_of(alignment);
        if word(8)? == GNU_BUILD_ID && notes.get(12..name_end)? == b"GNU\0" {
            return notes.get(start..start + length);
        }
        notes = notes.get((start + length).next_multiple_of(alignment)..)?;
    }
}

/// The loader has no name for the program, and a library's may be relative to a former folder.
fn mapped_file(address: usize) -> Option<String> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
        (start?..end?).contains(&address).then(|| line.find('/').map(|at| line[at..].into()))?
    })
}

//! The body of each exported hook: guard, convert, call safe code.
//!
//! Every hook is unsafe for one reason: its arguments must be such as Kokkos passes to the hook of
//! the same name.
#![allow(unsafe_code, clippy::missing_safety_doc, clippy::too_many_arguments)]

use std::ffi::c_char;
use std::ptr::{from_ref, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use kp_profile::Kind;

use super::hooks::{DeviceInfo, Hooks, Interface, Settings};
use super::third_party::being_called;
use super::{Entry, users};
use crate::chain::{Event, MpiHooks, Runtime, Thread};
use crate::event::{
    Allocation, DeepCopy, DualView, DualViewAction, Label, MpiCall, SectionAction, Space,
};
use crate::os::threads::{Directory, Slot};
use crate::os::{exceptions, guard, stack};
use crate::output::say;

type Text = *const c_char;

/// This library's own tool.
pub(super) static ENTRY: OnceLock<Entry> = OnceLock::new();
/// Null while the tools are off. A runtime is never freed.
pub(super) static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
pub(super) static THREADS: Directory<Thread> = Directory::new();

/// The first call, as the library is loaded, sets it up.
pub fn entry(make: fn() -> Entry) -> &'static Entry {
    extern "C" fn in_child() {
        if !users::restart_after_fork() {
            guard::mark_forked_child();
            runtime().inspect(|runtime| runtime.close());
            RUNTIME.store(null_mut(), Ordering::Relaxed);
        }
    }
    ENTRY.get_or_init(|| {
        guard::install(in_child);
        make()
    })
}

#[inline(always)]
pub(super) fn runtime() -> Option<&'static Runtime> {
    // SAFETY: the pointer is null or comes from a `&'static Runtime`.
    unsafe { RUNTIME.load(Ordering::Acquire).as_ref() }
}

/// For the hooks that configure and end a run, which may do anything. Returns the third-party tool
/// that is the true target of the call, if one is.
fn lifecycle(body: impl FnOnce()) -> Option<&'static Hooks> {
    let caller = being_called();
    if caller.is_none() && !guard::is_forked_child() {
        apart(body);
        exceptions::throw_held();
    }
    caller
}

fn apart(body: impl FnOnce()) {
    if !guard::is_forked_child() && guard::isolated(body).is_none() {
        say(format_args!("internal error: {}", guard::last_panic()));
    }
}

fn configure(body: impl FnOnce(&'static Runtime)) -> Option<&'static Hooks> {
    lifecycle(|| runtime().map_or((), body))
}

/// Turns the tools off. Only one caller gets the runtime.
pub(super) fn take_runtime() -> Option<&'static Runtime> {
    // SAFETY: as in `runtime`.
    unsafe { RUNTIME.swap(null_mut(), Ordering::AcqRel).as_ref() }
}

pub extern "C" fn at_exit() {
    take_runtime().inspect(|runtime| runtime.exit(|| being_called().is_some()));
}

/// What Kokkos's fence or a third-party tool has thrown inside `hook` goes on to the program.
#[cold]
#[inline(never)]
fn pass_exception_on(slot: &Slot<Thread>, hook: &str) {
    if exceptions::is_held() && (hook.starts_with("begin") || hook.starts_with("push")) {
        slot.enter(Thread::take_back);
    }
    exceptions::throw_held();
}

/// A third-party tool may call its own hooks by name, and the loader binds those names to the first
/// library of the list: this one. Such a call is passed on.
macro_rules! lifecycle_hooks {
    ($($hook:ident($($argument:ident: $type:ty),*) => $body:expr;)*) => { $(
        #[allow(unused_unsafe)]
        pub unsafe fn $hook($($argument: $type),*) {
            // SAFETY: the arguments are such as Kokkos passes.
            unsafe { $body.inspect(|caller| caller.$hook($($argument),*)) };
        }
    )* };
}

lifecycle_hooks! {
    init_library(load_seq: i32, version: u64, count: u32, devices: *mut DeviceInfo) => {
        users::explain_lost_child();
        lifecycle(|| users::kokkos_starts(usize::try_from(load_seq).unwrap_or(0), version))
    };
    finalize_library() => configure(users::kokkos_ends);
    request_tool_settings(count: u32, settings: *mut Settings) => lifecycle(|| {
        if let Some(settings) = settings.as_mut() {
            settings.requires_global_fencing = false;
            runtime().inspect(|runtime| runtime.fences().take_over());
        }
    });
    provide_tool_programming_interface(count: u32, interface: Interface) => configure(|runtime| {
        if let Some(fence) = interface.fence.filter(|_| count > 0) {
            runtime.fences().add_function(move || fence(0));
        }
    });
    parse_args(count: i32, words: *mut *mut c_char) => configure(|runtime| {
        let count = if words.is_null() { 0 } else { usize::try_from(count).unwrap_or(0) };
        let word = |place| text(*words.add(place)).as_c_str();
        runtime.arguments(&(0..count).map(word).collect::<Vec<_>>());
    });
    print_help(program: *mut c_char) => configure(|runtime| runtime.help(text(program).as_c_str()));
}

/// Each hook finds this thread's slot, and jumps to one of two copies of its body. `$id` gets its
/// value even if the event goes nowhere.
macro_rules! event_hooks {
    ($($hook:ident($($argument:ident: $type:ty),*) $([$id:ident = $none:expr])? => |$spans:ident| $body:expr;)*) => { $(
        #[inline(always)]
        pub unsafe fn $hook($($argument: $type),*) {
            event_hooks!(@path $hook, lone, Lone, ($($argument: $type),*), $spans, $body);
            event_hooks!(@path $hook, chain, Chain, ($($argument: $type),*), $spans, $body);

            /// For a thread with no shortcut, or one that is inside a hook already.
            #[cold]
            #[inline(never)]
            unsafe fn rare($($argument: $type,)* frame: usize) {
                let slot = runtime().and_then(Runtime::own_slot);
                // SAFETY: the arguments are such as Kokkos passes.
                unsafe {
                    match slot.and_then(route) {
                        Some((slot, true)) => lone($($argument,)* slot, frame),
                        Some((slot, false)) => chain($($argument,)* slot, frame),
                        None => _ = being_called().inspect(|caller| caller.$hook($($argument),*)),
                    }
                }
            }

            let frame = stack::pointer();
            // SAFETY: as above.
            unsafe {
                $(set($id, $none);)?
                match THREADS.own_slot().and_then(route) {
                    Some((slot, true)) => lone($($argument,)* slot, frame),
                    Some((slot, false)) => chain($($argument,)* slot, frame),
                    None if runtime().is_some_and(Runtime::is_idle) => {}
                    None => rare($($argument,)* frame),
                }
            }
        }
    )* };
    (@path $hook:ident, $name:ident, $variant:ident, ($($argument:ident: $type:ty),*), $spans:ident, $body:expr) => {
        #[inline(never)]
        #[allow(unused_unsafe)]
        unsafe fn $name($($argument: $type,)* slot: &Slot<Thread>, frame: usize) {
            slot.enter(#[inline(always)] |thread| {
                let Thread::$variant($spans) = thread else { return };
                $spans.frame = frame;
                // SAFETY: the arguments are such as Kokkos passes.
                unsafe { $body }
            });
            if exceptions::may_be_held() {
                pass_exception_on(slot, stringify!($hook));
            }
        }
    };
}

/// The slot if it is free, and whether it has a recorder alone.
#[inline(always)]
fn route(slot: &'static Slot<Thread>) -> Option<(&'static Slot<Thread>, bool)> {
    Some((slot, slot.peek(|thread| matches!(thread, Thread::Lone(_)))?))
}

#[inline(always)]
unsafe fn set<T>(place: *mut T, value: T) {
    // SAFETY: the place is writable or null.
    if let Some(place) = unsafe { place.as_mut() } {
        *place = value;
    }
}

#[inline(always)]
unsafe fn text<'a>(label: Text) -> Label<'a> {
    // SAFETY: the label is a C string or null.
    unsafe { Label::from_ptr(label) }
}

#[inline(always)]
fn view<'a>(space: &'a Space, label: Label<'a>, address: usize, bytes: u64) -> Allocation<'a> {
    Allocation { space, label, address, bytes }
}

event_hooks! {
    begin_parallel_for(label: Text, device: u32, id: *mut u64) [id = 0] =>
        |spans| set(id, spans.begin_kernel(Kind::For, text(label), device, id.expose_provenance()));
    begin_parallel_reduce(label: Text, device: u32, id: *mut u64) [id = 0] =>
        |spans| set(id, spans.begin_kernel(Kind::Reduce, text(label), device, id.expose_provenance()));
    begin_parallel_scan(label: Text, device: u32, id: *mut u64) [id = 0] =>
        |spans| set(id, spans.begin_kernel(Kind::Scan, text(label), device, id.expose_provenance()));
    begin_single(label: Text, device: u32, id: *mut u64) [id = 0] =>
        |spans| set(id, spans.begin_kernel(Kind::Single, text(label), device, id.expose_provenance()));
    begin_fence(label: Text, device: u32, id: *mut u64) [id = 0] =>
        |spans| set(id, spans.begin_fence(text(label), device, id.expose_provenance()));
    end_parallel_for(id: u64) => |spans| spans.end(Kind::For, id);
    end_parallel_reduce(id: u64) => |spans| spans.end(Kind::Reduce, id);
    end_parallel_scan(id: u64) => |spans| spans.end(Kind::Scan, id);
    end_single(id: u64) => |spans| spans.end(Kind::Single, id);
    end_fence(id: u64) => |spans| spans.end(Kind::Fence, id);
    push_profile_region(label: Text) => |spans| spans.push_region(text(label));
    pop_profile_region() => |spans| spans.pop_region();
    allocate_data(space: Space, label: Text, at: usize, bytes: u64) =>
        |spans| spans.change_memory(&view(&space, text(label), at, bytes), false);
    deallocate_data(space: Space, label: Text, at: usize, bytes: u64) =>
        |spans| spans.change_memory(&view(&space, text(label), at, bytes), true);
    begin_deep_copy(
        to_space: Space, to_label: Text, to: usize, from_space: Space, from_label: Text, from: usize,
        bytes: u64
    ) => |spans| spans.begin_copy(&DeepCopy {
        destination: view(&to_space, text(to_label), to, bytes),
        source: view(&from_space, text(from_label), from, bytes),
    });
    end_deep_copy() => |spans| spans.end_copy();
    create_profile_section(label: Text, id: *mut u32) [id = u32::MAX] =>
        |spans| set(id, spans.create_section(text(label)));
    start_profile_section(id: u32) => |spans| spans.section(SectionAction::Start, id);
    stop_profile_section(id: u32) => |spans| spans.section(SectionAction::Stop, id);
    destroy_profile_section(id: u32) => |spans| spans.section(SectionAction::Destroy, id);
    profile_event(label: Text) => |spans| spans.tell(&Event::Mark(text(label)));
    dual_view_sync(label: Text, address: usize, on_device: bool) => |spans| spans.tell(
        &Event::DualView(&DualView { action: DualViewAction::Sync, label: text(label), address, on_device })
    );
    dual_view_modify(label: Text, address: usize, on_device: bool) => |spans| spans.tell(
        &Event::DualView(&DualView { action: DualViewAction::Modify, label: text(label), address, on_device })
    );
    declare_metadata(key: Text, value: Text) => |spans| spans.metadata(text(key), text(value));
}

pub(super) const MPI_HOOKS: MpiHooks = MpiHooks { begin: begin_mpi, end: end_mpi };

/// As an event hook does, but what a third-party tool throws waits for the next of those.
macro_rules! with_spans {
    (|$spans:ident| $body:expr) => {
        if let Some(slot) = THREADS.own_slot().or_else(slot_without_shortcut) {
            slot.enter(
                #[inline(always)]
                |thread| match thread {
                    Thread::Lone($spans) => $body,
                    Thread::Chain($spans) => out_of_line(move || $body),
                },
            );
        }
    };
}

#[cold]
#[inline(never)]
fn slot_without_shortcut() -> Option<&'static Slot<Thread>> {
    runtime()?.own_slot()
}

#[inline(never)]
fn out_of_line(body: impl FnOnce()) {
    body();
}

fn begin_mpi(call: &'static MpiCall, id: &mut u64) {
    with_spans!(|spans| {
        spans.frame = stack::pointer();
        *id = spans.begin_mpi(call, from_ref(id).expose_provenance());
    });
}

fn end_mpi(id: u64) {
    if id != 0 {
        with_spans!(|spans| {
            spans.frame = stack::pointer();
            spans.end(Kind::Mpi, id);
        });
    }
}

/// What the Python module calls. It cannot catch an exception, so none is thrown here.
pub mod driver {
    use super::*;

    pub fn join() {
        apart(users::driver_joins);
    }

    pub fn leave() {
        apart(users::driver_leaves);
    }

    /// Returns what the pop needs: a region that no run has seen must not end another's.
    pub unsafe fn push(label: Text) -> usize {
        if runtime().is_none() && users::may_start_early() {
            apart(users::start_early);
        }
        with_spans!(|spans| {
            spans.frame = stack::pointer();
            // SAFETY: the label is a C string.
            spans.push_region(unsafe { text(label) });
        });
        RUNTIME.load(Ordering::Acquire).addr()
    }

    pub fn pop(run: usize) {
        if run == RUNTIME.load(Ordering::Acquire).addr() {
            with_spans!(|spans| {
                spans.frame = stack::pointer();
                spans.pop_region();
            });
        }
    }
}

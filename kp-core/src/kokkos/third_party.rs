//! A tool that is not ours, driven through its hooks with its own ids.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::Mutex;

use kp_profile::{Ending, Kind};

use super::hooks::{Hooks, word_for_tool};
use crate::chain::{
    Event, Fences, Fencing, Finish, Merging, Role, Start, Tool, ToolThread, Traits,
};
use crate::event::{Allocation, DeepCopy, DualViewAction, Kernel, Section, SectionAction};
use crate::os::lasting::lasting;
use crate::os::{Library, exceptions, lock};

thread_local! {
    static BEING_CALLED: Cell<Option<&'static Hooks>> = const { Cell::new(None) };
}

/// The C interface has no room for a context.
static FENCES: Mutex<Option<&'static Fences>> = Mutex::new(None);

/// The third-party tool whose hook this thread is inside.
#[cold]
pub fn being_called() -> Option<&'static Hooks> {
    BEING_CALLED.get()
}

extern "C-unwind" fn requested_fence(_device: u32) {
    // The fence comes back through the fence hooks, and no tool should see that.
    let caller = BEING_CALLED.take();
    let fences = *lock(&FENCES);
    fences.inspect(|fences| fences.on_request());
    BEING_CALLED.set(caller);
}

pub struct ThirdParty {
    traits: Traits,
    hooks: &'static Hooks,
}

impl ThirdParty {
    /// `None` if the library is no Kokkos tool.
    pub fn new(entry: &str, library: &Library) -> Option<ThirdParty> {
        let hooks = Some(Hooks::of(library)).filter(|hooks| !hooks.is_empty())?;
        let (fencing, gating, recording, columns, nested, device_times, flushes) =
            Default::default();
        let name = entry.rsplit('/').next().unwrap_or(entry).to_owned();
        let (role, merging, is_third_party) = (Role::Observer, Merging::Never, true);
        let traits = Traits {
            name,
            role,
            fencing,
            gating,
            recording,
            columns,
            nested,
            merging,
            device_times,
            mpi_calls: false,
            flushes,
            is_third_party,
        };
        Some(ThirdParty { traits, hooks: lasting(Box::new(hooks)) })
    }

    pub fn start(mut self, start: &Start, fences: &'static Fences) -> &'static ThirdParty {
        *lock(&FENCES) = Some(fences);
        let (version, mut wants_fences) = (start.run.interface_version, false);
        self.call(|hooks| wants_fences = hooks.start(start.load_seq, version, requested_fence));
        if wants_fences {
            // As Kokkos does: only at the hooks that the tool has, and never around a copy.
            let hooks = self.hooks;
            let kernels =
                [hooks.begin_parallel_for, hooks.begin_parallel_reduce, hooks.begin_parallel_scan];
            let (kernels, regions) =
                (kernels.iter().any(Option::is_some), hooks.push_profile_region.is_some());
            self.traits.fencing = Fencing { kernels, regions, ..Fencing::NONE };
        }
        lasting(Box::new(self))
    }

    fn call(&self, body: impl FnOnce(&Hooks)) {
        BEING_CALLED.set(Some(self.hooks));
        exceptions::holding(std::ptr::from_ref(self.hooks).addr(), || body(self.hooks));
        BEING_CALLED.set(None);
    }
}

impl Tool for ThirdParty {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn new_thread(&'static self) -> Option<Box<dyn ToolThread>> {
        Some(Box::new(self))
    }

    fn arguments(&self, words: &[&CStr]) {
        self.call(|hooks| hooks.pass_arguments(words));
    }

    fn help(&self, program: &CStr) {
        // SAFETY: the name is a C string.
        self.call(|hooks| unsafe { hooks.print_help(word_for_tool(program)) });
    }

    fn finish(&self, finish: Finish) {
        // At exit, the tool's static objects are already destroyed.
        if finish.ending == Ending::Finalized {
            // SAFETY: the tool was initialized, and this is its only finalize.
            self.call(|hooks| unsafe { hooks.finalize_library() });
        }
    }
}

impl ToolThread for &'static ThirdParty {
    fn begin_kernel(&mut self, kernel: &Kernel) -> u64 {
        let (label, device, mut id) = (kernel.label.as_ptr(), kernel.device.id(), 0);
        // SAFETY: the arguments are the ones that Kokkos passed, with a place for the id.
        self.call(|hooks| unsafe {
            match kernel.kind {
                Kind::Reduce => hooks.begin_parallel_reduce(label, device, &mut id),
                Kind::Scan => hooks.begin_parallel_scan(label, device, &mut id),
                Kind::Single => hooks.begin_single(label, device, &mut id),
                _ => hooks.begin_parallel_for(label, device, &mut id),
            }
        });
        id
    }

    fn end_kernel(&mut self, kind: Kind, id: u64) {
        // SAFETY: the id is the one that the tool chose at the begin.
        self.call(|hooks| unsafe {
            match kind {
                Kind::Reduce => hooks.end_parallel_reduce(id),
                Kind::Scan => hooks.end_parallel_scan(id),
                Kind::Single => hooks.end_single(id),
                _ => hooks.end_parallel_for(id),
            }
        });
    }

    fn event(&mut self, event: &Event) -> u64 {
        let mut id = 0;
        // SAFETY: the arguments are the ones that Kokkos passed, and the ids are the tool's own.
        self.call(|hooks| unsafe {
            match *event {
                Event::BeginFence(label, device) => {
                    hooks.begin_fence(label.as_ptr(), device.id(), &mut id)
                }
                Event::EndFence(id) => hooks.end_fence(id),
                Event::PushRegion(label) => hooks.push_profile_region(label.as_ptr()),
                Event::PopRegion => hooks.pop_profile_region(),
                Event::BeginCopy(&DeepCopy { destination: to, source: from }) => {
                    let (to_label, from_label) = (to.label.as_ptr(), from.label.as_ptr());
                    hooks.begin_deep_copy(
                        *to.space,
                        to_label,
                        to.address,
                        *from.space,
                        from_label,
                        from.address,
                        to.bytes,
                    );
                }
                Event::EndCopy => hooks.end_deep_copy(),
                Event::Allocate(&Allocation { space, label, address, bytes }) => {
                    hooks.allocate_data(*space, label.as_ptr(), address, bytes);
                }
                Event::Deallocate(&Allocation { space, label, address, bytes }) => {
                    hooks.deallocate_data(*space, label.as_ptr(), address, bytes);
                }
                Event::Section(action, Section { label, token, .. }) => {
                    let mut own = token.get() as u32;
                    match action {
                        SectionAction::Create => {
                            hooks.create_profile_section(label.as_ptr(), &mut own)
                        }
                        SectionAction::Start => hooks.start_profile_section(own),
                        SectionAction::Stop => hooks.stop_profile_section(own),
                        SectionAction::Destroy => hooks.destroy_profile_section(own),
                    }
                    token.set(own.into());
                }
                Event::Mark(label) => hooks.profile_event(label.as_ptr()),
                Event::DualView(view) if view.action == DualViewAction::Sync => {
                    hooks.dual_view_sync(view.label.as_ptr(), view.address, view.on_device);
                }
                Event::DualView(view) => {
                    hooks.dual_view_modify(view.label.as_ptr(), view.address, view.on_device);
                }
                Event::Metadata(key, value) => hooks.declare_metadata(key.as_ptr(), value.as_ptr()),
                _ => {}
            }
        });
        id
    }
}

//! The SystemTap connector: a USDT probe for each hook, with the hook's name and arguments.

use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::{
    Allocation, Connector, DeepCopy, Device, DualView, DualViewAction, Ending, Finish, Info,
    Kernel, Kind, Label, Role, Section, SectionAction, Start,
};
use probe::probe;

struct Probes {
    /// One count for all threads, because scripts read only the low 32 bits of an id.
    next_id: AtomicU64,
}

kp_core::export!(Probes);

/// A memory space goes by the address of its name: a probe's argument is one register.
fn space(allocation: &Allocation) -> *const kp_core::Space {
    allocation.space
}

impl Probes {
    #[inline]
    fn begin(&self, kind: Kind, label: Label, device: Device) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (label, device, place) = (label.as_ptr(), device.id(), &raw const id);
        match kind {
            Kind::For => probe!(kokkos, begin_parallel_for, label, device, place),
            Kind::Reduce => probe!(kokkos, begin_parallel_reduce, label, device, place),
            Kind::Scan => probe!(kokkos, begin_parallel_scan, label, device, place),
            Kind::Single => probe!(kokkos, begin_single, label, device, place),
            _ => probe!(kokkos, begin_fence, label, device, place),
        }
        id
    }
}

impl Connector for Probes {
    const INFO: Info = Info {
        name: "systemtap_connector",
        about: "has a USDT probe for each event, for SystemTap, bpftrace and gdb.",
        role: Role::Observer,
        settings: &[],
    };

    const CALLS_OUT: bool = false;

    type Thread = ();

    fn start(start: &Start) -> Option<Probes> {
        probe!(kokkos, init_library, start.load_seq, start.run.interface_version, 0, 0);
        Some(Probes { next_id: 0.into() })
    }

    fn new_thread(&self) {}

    #[inline]
    fn begin_kernel(&self, _: &mut (), kernel: &Kernel) -> u64 {
        self.begin(kernel.kind, kernel.label, kernel.device)
    }

    #[inline]
    fn end_kernel(&self, _: &mut (), kind: Kind, id: u64) {
        match kind {
            Kind::For => probe!(kokkos, end_parallel_for, id),
            Kind::Reduce => probe!(kokkos, end_parallel_reduce, id),
            Kind::Scan => probe!(kokkos, end_parallel_scan, id),
            _ => probe!(kokkos, end_single, id),
        }
    }

    fn begin_fence(&self, _: &mut (), label: Label, device: Device) -> u64 {
        self.begin(Kind::Fence, label, device)
    }

    fn end_fence(&self, _: &mut (), id: u64) {
        probe!(kokkos, end_fence, id);
    }

    fn push_region(&self, _: &mut (), label: Label) {
        probe!(kokkos, push_profile_region, label.as_ptr());
    }

    fn pop_region(&self, _: &mut ()) {
        probe!(kokkos, pop_profile_region);
    }

    fn begin_copy(&self, _: &mut (), DeepCopy { destination: to, source: from }: &DeepCopy) {
        probe!(
            kokkos,
            begin_deep_copy,
            space(to),
            to.label.as_ptr(),
            to.address,
            space(from),
            from.label.as_ptr(),
            from.address,
            to.bytes
        );
    }

    fn end_copy(&self, _: &mut ()) {
        probe!(kokkos, end_deep_copy);
    }

    fn allocate(&self, _: &mut (), view: &Allocation) {
        probe!(kokkos, allocate_data, space(view), view.label.as_ptr(), view.address, view.bytes);
    }

    fn deallocate(&self, _: &mut (), view: &Allocation) {
        probe!(kokkos, deallocate_data, space(view), view.label.as_ptr(), view.address, view.bytes);
    }

    fn section(&self, _: &mut (), action: SectionAction, Section { id, label, .. }: &Section) {
        match action {
            SectionAction::Create => {
                probe!(kokkos, create_profile_section, label.as_ptr(), std::ptr::from_ref(id));
            }
            SectionAction::Start => probe!(kokkos, start_profile_section, *id),
            SectionAction::Stop => probe!(kokkos, stop_profile_section, *id),
            SectionAction::Destroy => probe!(kokkos, destroy_profile_section, *id),
        }
    }

    fn mark(&self, _: &mut (), label: Label) {
        probe!(kokkos, profile_event, label.as_ptr());
    }

    fn dual_view(&self, _: &mut (), view: &DualView) {
        let (label, address, on_device) = (view.label.as_ptr(), view.address, view.on_device);
        match view.action {
            DualViewAction::Sync => probe!(kokkos, dual_view_sync, label, address, on_device),
            DualViewAction::Modify => probe!(kokkos, dual_view_modify, label, address, on_device),
        }
    }

    fn metadata(&self, _: &mut (), key: Label, value: Label) {
        probe!(kokkos, declare_metadata, key.as_ptr(), value.as_ptr());
    }

    fn finish(&self, finish: Finish) {
        if finish.ending == Ending::Finalized {
            probe!(kokkos, finalize_library);
        }
    }
}

//! Kokkos's events as the named ranges of a GPU profiler: all that NVTX and ROCTX have in common.
//!
//! Kernels and regions are pushed and popped under their bare labels, because profilers name a GPU
//! kernel after the innermost range of its thread. Sections and fences need not nest, so they are
//! started and stopped.

mod domain_name;

pub use domain_name::domain_name;
use kp_core::{
    Connector, Device, Info, Kernel, Kind, Kinds, Label, Run, Section, SectionAction, Start,
};

/// A profiler's library for annotations.
pub trait Vendor: Sized + Send + Sync + 'static {
    const INFO: Info;

    /// `None` if there is nothing to annotate for; say why first.
    fn find(run: &Run) -> Option<Self>;

    fn push(&self, label: Label);
    fn pop(&self);
    /// Returns the id for [`Vendor::stop`].
    fn start(&self, label: Label) -> u64;
    fn stop(&self, id: u64);
    fn mark(&self, label: Label);
}

/// The connector for a vendor.
pub struct Ranges<V>(V);

// There is no mark at the start or the finish: rocprofv3 would name later kernels after it.
impl<V: Vendor> Connector for Ranges<V> {
    const INFO: Info = V::INFO;

    /// The vendor can only pop the innermost range.
    const NESTED: Kinds = Kinds::KERNELS;

    type Thread = ();

    fn start(start: &Start) -> Option<Self> {
        V::find(start.run).map(Ranges)
    }

    fn new_thread(&self) {}

    fn begin_kernel(&self, _: &mut (), kernel: &Kernel) -> u64 {
        self.0.push(kernel.label);
        0
    }

    fn end_kernel(&self, _: &mut (), _: Kind, _: u64) {
        self.0.pop();
    }

    fn push_region(&self, _: &mut (), label: Label) {
        self.0.push(label);
    }

    fn pop_region(&self, _: &mut ()) {
        self.0.pop();
    }

    fn begin_fence(&self, _: &mut (), label: Label, _: Device) -> u64 {
        self.0.start(label)
    }

    fn end_fence(&self, _: &mut (), id: u64) {
        self.0.stop(id);
    }

    fn section(&self, _: &mut (), action: SectionAction, section: &Section) {
        match action {
            SectionAction::Start => section.token.set(self.0.start(section.label)),
            SectionAction::Stop => self.0.stop(section.token.get()),
            _ => {}
        }
    }

    fn mark(&self, _: &mut (), label: Label) {
        self.0.mark(label);
    }
}

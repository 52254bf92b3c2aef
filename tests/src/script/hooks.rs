//! The steps that call a tool's hooks.

use std::fmt::Display;

use super::Script;
use crate::values::{Kind, Label, Number, View};

fn number(value: impl Into<u64>) -> Number {
    value.into().into()
}

impl Script {
    /// Init, the request for settings, and the programming interface.
    pub fn init(self) -> Self {
        self.step("init", &[])
    }

    pub fn finalize(self) -> Self {
        self.step("finalize", &[])
    }

    /// The version that init passes. Below 20211015, a fence that the tool causes calls no hook.
    pub fn interface_version(self, version: u64) -> Self {
        self.before_loading(|script| script.step("interface_version", &[&number(version)]))
    }

    /// Calls `parse_args` with exactly these words; no program name is added.
    pub fn args(self, words: &[&str]) -> Self {
        let words: Vec<Label> = words.iter().map(Label::from).collect();
        self.step("args", &words.iter().map(|word| word as &dyn Display).collect::<Vec<_>>())
    }

    pub fn help(self) -> Self {
        self.step("help", &[&Label::from("host")])
    }

    /// A kernel or fence of any kind, with `body` between its begin and its end.
    pub fn launch(
        self,
        kind: Kind,
        label: impl Into<Label>,
        body: impl FnOnce(Self) -> Self,
    ) -> Self {
        let device = number(self.device.0);
        self.step("launch", &[&number(kind as u8), &label.into(), &device]).block(body)
    }

    /// An empty `parallel_for`.
    pub fn kernel(self, label: impl Into<Label>) -> Self {
        self.launch(Kind::For, label, |script| script)
    }

    /// A `parallel_for` that spins, measured under its own label.
    pub fn spin_kernel(self, label: impl Into<Label>, micros: impl Into<Number>) -> Self {
        let label = label.into();
        self.launch(Kind::For, &label, |script| script.spin(&label, micros))
    }

    pub fn reduce(self, label: impl Into<Label>) -> Self {
        self.launch(Kind::Reduce, label, |script| script)
    }

    pub fn scan(self, label: impl Into<Label>) -> Self {
        self.launch(Kind::Scan, label, |script| script)
    }

    /// The program's own fence, which waits for the device.
    pub fn fence(self, label: impl Into<Label>) -> Self {
        self.launch(Kind::Fence, label, |script| script)
    }

    /// Begins a kernel or fence, and keeps the tool's id under `handle`.
    pub fn begin(mut self, handle: &str, kind: Kind, label: impl Into<Label>) -> Self {
        let (handle, device) = (self.handle(handle), number(self.device.0));
        self.step("begin", &[&number(kind as u8), &label.into(), &device, &handle])
    }

    /// Ends what began under `handle`: in any order, from any thread, any number of times.
    pub fn end(mut self, handle: &str) -> Self {
        let handle = self.handle(handle);
        self.step("end", &[&handle])
    }

    /// An end with an id that the tool never gave out.
    pub fn end_id(self, kind: Kind, id: impl Into<Number>) -> Self {
        self.step("end_id", &[&number(kind as u8), &id.into()])
    }

    pub fn push(self, label: impl Into<Label>) -> Self {
        self.step("push", &[&label.into()])
    }

    pub fn pop(self) -> Self {
        self.step("pop", &[])
    }

    /// Kokkos's `ScopedRegion`.
    pub fn region(self, label: impl Into<Label>, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("region", &[&label.into()]).block(body)
    }

    pub fn allocate(self, view: &View) -> Self {
        self.step("allocate", &[&view.space, &view.label, &view.address, &view.bytes])
    }

    pub fn deallocate(self, view: &View) -> Self {
        self.step("deallocate", &[&view.space, &view.label, &view.address, &view.bytes])
    }

    /// Begins a copy of the destination's size.
    pub fn begin_copy(self, to: &View, from: &View) -> Self {
        self.step(
            "begin_copy",
            &[
                &to.space,
                &to.label,
                &to.address,
                &from.space,
                &from.label,
                &from.address,
                &to.bytes,
            ],
        )
    }

    pub fn end_copy(self) -> Self {
        self.step("end_copy", &[])
    }

    pub fn copy(self, to: &View, from: &View, body: impl FnOnce(Self) -> Self) -> Self {
        self.begin_copy(to, from).scoped(body).end_copy()
    }

    /// Creates a section, and keeps the tool's id under `handle`.
    pub fn create_section(mut self, handle: &str, label: impl Into<Label>) -> Self {
        let handle = self.handle(handle);
        self.step("create_section", &[&label.into(), &handle])
    }

    /// Keeps under `handle` a section id that the tool never gave out.
    pub fn forge_section(mut self, handle: &str, id: u32) -> Self {
        let handle = self.handle(handle);
        self.step("forge_section", &[&handle, &number(id)])
    }

    pub fn start_section(self, handle: &str) -> Self {
        self.section_step("start_section", handle)
    }

    pub fn stop_section(self, handle: &str) -> Self {
        self.section_step("stop_section", handle)
    }

    pub fn destroy_section(self, handle: &str) -> Self {
        self.section_step("destroy_section", handle)
    }

    fn section_step(mut self, name: &str, handle: &str) -> Self {
        let handle = self.handle(handle);
        self.step(name, &[&handle])
    }

    /// Kokkos's `markEvent`.
    pub fn event(self, label: impl Into<Label>) -> Self {
        self.step("event", &[&label.into()])
    }

    pub fn metadata(self, key: impl Into<Label>, value: impl Into<Label>) -> Self {
        self.step("metadata", &[&key.into(), &value.into()])
    }

    pub fn dual_view_sync(self, view: &View, on_device: bool) -> Self {
        self.step("sync", &[&view.label, &view.address, &number(on_device)])
    }

    pub fn dual_view_modify(self, view: &View, on_device: bool) -> Self {
        self.step("modify", &[&view.label, &view.address, &number(on_device)])
    }
}

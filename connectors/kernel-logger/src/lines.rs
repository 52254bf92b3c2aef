//! The text of the log. What upstream's logger prints too is the same to the character.

use std::io::Write;

use kp_core::{
    Allocation, DeepCopy, Device, DualView, DualViewAction, Kind, Label, Section, SectionAction,
};
use kp_profile::text::push_printable;

pub const PREFIX: &str = "KokkosP: ";

/// Whole lines, on their way out.
#[derive(Default)]
pub struct Lines(pub Vec<u8>);

impl Lines {
    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Lines {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Starts a line.
    #[inline(always)]
    pub fn line(&mut self, text: &str) -> &mut Lines {
        self.text(PREFIX).text(text)
    }

    /// Starts a line at this level of nesting.
    #[inline]
    pub fn indented(&mut self, level: usize) -> &mut Lines {
        self.text(PREFIX).0.extend(std::iter::repeat_n(b' ', 2 * level));
        self
    }

    /// A user's text, which must not break the line or drive a terminal.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Lines {
        push_printable(&mut self.0, name);
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Lines {
        self.text(itoa::Buffer::new().format(number))
    }

    /// C's `%p`.
    fn pointer(&mut self, address: usize) -> &mut Lines {
        if address == 0 {
            return self.text("(nil)");
        }
        // Writing to a vector cannot fail.
        let _ = write!(self.0, "{address:#x}");
        self
    }

    pub fn start(&mut self, load_seq: usize, interface_version: u64) {
        self.line("Kernel Logger Library Initialized (sequence is ").number(load_seq);
        self.text(", version: ").number(interface_version).text(")\n");
    }

    pub fn finalize(&mut self) {
        self.line("Kokkos library finalization called.\n");
    }

    #[inline]
    pub fn begin(&mut self, kind: Kind, device: Device, names_device: bool, id: u64) {
        match kind {
            Kind::For => self.line("Executing parallel-for kernel on device "),
            Kind::Reduce => self.line("Executing parallel-reduce kernel on device "),
            Kind::Scan => self.line("Executing parallel-scan kernel on device "),
            Kind::Fence => self.line("Executing fence on device "),
            _ => self.line("Executing single kernel on device "),
        };
        if names_device {
            self.text("(").text(device.back_end()).text(" Instance ");
            self.number(device.instance()).text(")");
        } else {
            self.number(device.id().cast_signed());
        }
        self.text(" with unique execution identifier ").number(id).text("\n");
    }

    #[inline]
    pub fn end(&mut self, kind: Kind, id: u64) {
        match kind {
            Kind::Fence => self.line("Execution of fence "),
            _ => self.line("Execution of kernel "),
        };
        self.number(id).text(" is completed.\n");
    }

    pub fn memory(&mut self, verb: &str, allocation: &Allocation) {
        self.line(verb).text("<").name(allocation.space.bytes());
        self.text("> name: ").name(allocation.label.bytes());
        self.text(" pointer: ").pointer(allocation.address);
        self.text(" size: ").number(allocation.bytes).text("\n");
    }

    pub fn begin_copy(&mut self, DeepCopy { destination: to, source: from }: &DeepCopy) {
        self.line("DeepCopy<").name(to.space.bytes()).text(",").name(from.space.bytes());
        self.text("> DST(name: ").name(to.label.bytes()).text(" pointer: ").pointer(to.address);
        self.text(") SRC(name: ").name(from.label.bytes()).text(" pointer ").pointer(from.address);
        self.text(") Size: ").number(to.bytes).text("\n");
    }

    pub fn end_copy(&mut self) {
        self.line("Deep copy finished.\n");
    }

    pub fn section(&mut self, action: SectionAction, section: &Section) {
        self.line(match action {
            SectionAction::Create => "Creating",
            SectionAction::Start => "Starting",
            SectionAction::Stop => "Stopping",
            SectionAction::Destroy => "Destroying",
        });
        self.text(" profiling section: ").name(section.label.bytes()).text("\n");
    }

    pub fn mark(&mut self, label: Label) {
        self.line("Marking event: ").name(label.bytes()).text("\n");
    }

    pub fn dual_view(&mut self, view: &DualView) {
        self.line(match view.action {
            DualViewAction::Sync => "DualViewSync",
            DualViewAction::Modify => "DualViewModify",
        });
        self.text(if view.on_device { "<device>" } else { "<host>" });
        self.text(" name: ").name(view.label.bytes());
        self.text(" pointer: ").pointer(view.address).text("\n");
    }

    pub fn metadata(&mut self, key: Label, value: Label) {
        self.line("Metadata: ").name(key.bytes()).text(" = ").name(value.bytes()).text("\n");
    }
}

//! Builds scripts for the host in `tests/host/`. This file holds their structure; `hooks` and `behaviour` hold the steps.

mod behaviour;
mod hooks;

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::mem;

use crate::compile::CSource;
use crate::exec::{Exec, Word};
use crate::values::{Device, Number};

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// Steps that run before the library is loaded.
    prelude: String,
    steps: String,
    finalizes: bool,
    has_cpp_runtime: bool,
    device: Device,
    handles: HashMap<String, u64>,
}

impl Script {
    /// Starts as Kokkos does, with the words of `KOKKOS_TOOLS_ARGS` if it is set, and finalizes after the last step.
    pub fn new() -> Self {
        Self { finalizes: true, ..Self::manual().init().step("usual_args", &[]) }
    }

    /// Only loads the library: [`init`](Self::init) and [`finalize`](Self::finalize) are up to the script.
    pub fn manual() -> Self {
        Self::default().device(Device::SERIAL)
    }

    /// The device id of later kernels and fences, up to the end of the enclosing block.
    pub fn device(mut self, device: Device) -> Self {
        self.device = device;
        self
    }

    /// Returns from `main` without finalizing.
    pub fn without_finalize(mut self) -> Self {
        self.finalizes = false;
        self
    }

    /// Runs `body` in an exit handler that was registered before the library was loaded, as Python's is.
    /// A script has at most one.
    pub fn at_exit(self, body: impl FnOnce(Self) -> Self) -> Self {
        self.before_loading(|script| script.step("at_exit", &[]).block(body))
    }

    pub fn finalize_at_exit(self) -> Self {
        self.without_finalize().at_exit(Self::finalize)
    }

    /// Runs `body` this many times. See [`Label::counted`](crate::Label::counted) and [`Number::counted`].
    pub fn repeat(self, times: impl Into<Number>, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("repeat", &[&times.into()]).block(body)
    }

    /// Loads libstdc++ before the library, as a C++ program does.
    pub fn with_cpp_runtime(mut self) -> Self {
        self.has_cpp_runtime = true;
        self
    }

    /// Runs `body` up to its first [`throw`](Self::throw), in a process with a C++ runtime.
    pub fn catching(self, body: impl FnOnce(Self) -> Self) -> Self {
        self.with_cpp_runtime().step("catching", &[]).block(body)
    }

    /// Leaves this thread's innermost [`catching`](Self::catching). On the way, kernels, fences and copies get no end
    /// hook, a [`region`](Self::region) is popped, and a [`push`](Self::push) stays open.
    pub fn throw(self) -> Self {
        self.step("throw", &[])
    }

    /// Adds steps for each item, while the script is built.
    pub fn each<T>(
        self,
        items: impl IntoIterator<Item = T>,
        steps: impl FnMut(Self, T) -> Self,
    ) -> Self {
        items.into_iter().fold(self, steps)
    }

    fn step(mut self, name: &str, arguments: &[&dyn Display]) -> Self {
        self.steps += name;
        for argument in arguments {
            write!(self.steps, " {argument}").unwrap();
        }
        self.steps += "\n";
        self
    }

    /// Makes `body` the body of the last step.
    fn block(self, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("{", &[]).scoped(body).step("}", &[])
    }

    fn scoped(self, body: impl FnOnce(Self) -> Self) -> Self {
        let device = self.device;
        body(self).device(device)
    }

    fn before_loading(mut self, steps: impl FnOnce(Self) -> Self) -> Self {
        mem::swap(&mut self.prelude, &mut self.steps);
        self = steps(self);
        mem::swap(&mut self.prelude, &mut self.steps);
        self
    }

    /// The host's slot for a named kernel, section or barrier. All threads share the slots.
    fn handle(&mut self, name: &str) -> Number {
        let next = self.handles.len() as u64;
        (*self.handles.entry(name.into()).or_insert(next)).into()
    }
}

impl Script {
    /// Runs on this build of `host/host.c`, not on the usual one.
    pub fn on_host(&self, mut host: Exec) -> Exec {
        let ending = if self.finalizes { "join\nfinalize\n" } else { "" };
        let runtime = if self.has_cpp_runtime { "cpp_runtime\n" } else { "" };
        let Self { prelude, steps, .. } = self;
        host.words.push(Word::Script(format!("{runtime}{prelude}load\n{steps}{ending}")));
        host
    }
}

impl From<&Script> for Exec {
    fn from(script: &Script) -> Self {
        script.on_host(Self::wrapped(CSource::new("host/host.c").program()))
    }
}

impl From<Script> for Exec {
    fn from(script: Script) -> Self {
        (&script).into()
    }
}

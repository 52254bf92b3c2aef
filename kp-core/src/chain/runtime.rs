//! The tools of one process, from their start to their end.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};

use kp_launch::RollCall;
use kp_launch::tools::file_name;
use kp_profile::Ending;

use super::background::{Background, Employer};
use super::context::Context;
use super::device::DeviceTimes;
use super::host_samples::SamplerOffer;
use super::profiles::Instant;
use super::shutdown::{finish_third_parties, roll_call, shut_down, will_join};
use super::sink::Lone;
use super::spans::Spans;
use super::stages::Stages;
use super::{DeviceSink, Fences, Fencing, Info, MpiSource, Offer, Tool};
use crate::event::{Inside, Origin, Work};
use crate::os::lasting::lasting;
use crate::os::threads::{Directory, Registry, Resident, Slot, State};
use crate::os::{guard, this_thread};
use crate::output::settings::{COMMON, help_text};
use crate::output::{self, Run};

/// The two paths that an event can take.
#[allow(clippy::large_enum_variant, reason = "a box would cost each event a load")]
pub enum Thread {
    Lone(Spans<Lone>),
    Chain(Spans<Stages>),
}

impl Resident for Thread {
    fn leave(&mut self) {
        match self {
            Thread::Lone(spans) => spans.leave_thread(),
            Thread::Chain(spans) => spans.leave_thread(),
        }
    }

    fn reuse(&mut self) {
        match self {
            Thread::Lone(spans) => spans.sink.watch_this_thread(),
            Thread::Chain(spans) => spans.sink.reuse(),
        }
    }

    fn panicked(&self) {
        let cause = guard::last_panic();
        output::say(format_args!(
            "an internal error has turned the tools off on one thread: {cause}"
        ));
    }
}

/// What the list of libraries has given.
pub struct Loaded {
    pub tools: Vec<&'static dyn Tool>,
    /// Our tools in the list, with those that declined to start.
    pub listed: Vec<&'static Info>,
    /// If device times were asked for.
    pub device_source: Option<Offer>,
    pub mpi_source: Option<&'static dyn MpiSource>,
    /// If host samples were asked for.
    pub host_sampler: Option<SamplerOffer>,
}

pub struct Runtime {
    context: &'static Context,
    threads: Registry<Thread>,
    background: Background,
    listed: Vec<&'static Info>,
    gave_help: AtomicBool,
    is_concluded: AtomicBool,
}

impl Runtime {
    /// `load` starts the tools. If `is_early`, Kokkos has not started, and the version is a guess.
    pub fn start(
        directory: &'static Directory<Thread>,
        interface_version: u64,
        is_early: bool,
        load: impl FnOnce(&'static Run, &'static Fences) -> Loaded,
    ) -> Option<&'static Runtime> {
        let run = Run::start(interface_version, is_early);
        let Some(threads) = Registry::new(directory) else {
            run.say_once("the tools are off: the process has no thread keys left".into());
            return None;
        };
        let fences = &*lasting(Box::new(Fences::new(run.global_fences())));
        let Loaded { tools, listed, device_source, mpi_source, host_sampler } =
            run.leaving_out(|| load(run, fences));
        let context = &*lasting(Box::new(Context::new(run, fences, &tools, host_sampler)));
        let device_source = device_source.filter(|_| context.fencing != Fencing::NONE);
        announce(context, matches!(device_source, Some(Ok(_))));
        run.leave_marker(context.chain.traits().any(|tool| tool.recording.profile));
        roll_call(context).inspect(RollCall::enrol);
        let (background, (gave_help, is_concluded)) =
            (Background::new(context, mpi_source), Default::default());
        let runtime = Runtime { context, threads, background, listed, gave_help, is_concluded };
        let runtime = &*lasting(Box::new(runtime));
        if let Some(offer) = device_source {
            let times = DeviceTimes::new(run, offer, &context.chain, runtime);
            fences.device_times.get_or_init(|| lasting(Box::new(times)));
            // Forced fences are in use from the start.
            fences.in_use().then(|| fences.start_using());
        }
        runtime.own_slot();
        Some(runtime)
    }

    /// Kokkos starts in a run that is under way.
    pub fn meet_kokkos(&self, interface_version: u64) {
        let Context { run, sampling, .. } = self.context;
        run.meet_kokkos(interface_version);
        // Its threads are new, and would seem idle until they are found.
        sampling.inspect(|sampling| sampling.collect());
    }

    /// Only with `tools` alone. Ranks that merge must all do so at the same point of the program,
    /// and a device's last records must be fetched while Kokkos has it.
    pub fn can_outlast_kokkos(&self, tools: &[&str]) -> bool {
        let context = self.context;
        context.chain.traits().all(|tool| !tool.is_third_party && tools.contains(&&*tool.name))
            && !will_join(context)
            && context.fences.device_times.get().is_none()
    }

    /// With no Kokkos to finalize, nothing says that the other ranks will come to merge.
    pub fn finalize_alone(&'static self) {
        if will_join(self.context) { self.exit(|| false) } else { self.finalize() }
    }

    /// Later events find no thread.
    pub fn close(&self) {
        self.threads.close();
    }

    pub fn fences(&self) -> &Fences {
        self.context.fences
    }

    /// Whether every tool has declined to start, so that events need go nowhere.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.context.chain.tools.is_empty()
    }

    pub fn own_slot(&'static self) -> Option<&'static Slot<Thread>> {
        if self.is_idle() {
            return None;
        }
        self.threads.own_slot().or_else(|| {
            guard::isolated(|| {
                self.threads.occupy(|| self.new_thread());
                self.background.ensure_running(self);
            });
            self.threads.own_slot()
        })
    }

    fn new_thread(&self) -> Thread {
        let context @ Context { run, chain, threads, .. } = self.context;
        let number = threads.push(Default::default());
        let inbox = &threads[number].inbox;
        match chain.lone(inbox, run.clock) {
            Some(lone) => Thread::Lone(Spans::new(lone, context, number)),
            None => {
                let stages =
                    Stages::new(chain, inbox, run.clock, run.global_fences() == Some(true));
                Thread::Chain(Spans::new(stages, context, number))
            }
        }
    }

    /// Hooks that a tool causes meanwhile go nowhere.
    fn with_each_tool(&'static self, call: impl Fn(&dyn Tool)) {
        let tools = &self.context.chain.tools;
        self.own_slot()
            .inspect(|slot| slot.enter(|_| tools.iter().for_each(|&(tool, _)| call(tool))));
    }

    pub fn arguments(&'static self, words: &[&CStr]) {
        self.context.run.leaving_out(|| self.with_each_tool(|tool| tool.arguments(words)));
    }

    pub fn help(&'static self, program: &CStr) {
        self.gave_help.store(true, Ordering::Relaxed);
        for Info { name, about, settings, .. } in &self.listed {
            output::print_text(&help_text(&format!("{}: {about}", file_name(name)), settings));
        }
        self.with_each_tool(|tool| tool.help(program));
        output::print_text(&help_text("Settings for every tool:", COMMON));
    }

    pub fn finalize(&'static self) {
        let fences = self.fences();
        self.own_slot().inspect(|slot| {
            slot.enter(|thread| {
                fences.before_last_records();
                fences.forget_functions();
                thread.finalize();
            });
        });
        self.close();
        self.conclude_on_this_thread(Ending::Finalized, false);
    }

    /// The program exits with no finalize. `is_in_tool` tells whether a third-party tool has called.
    pub fn exit(&self, is_in_tool: fn() -> bool) {
        self.fences().forget_functions();
        self.close();
        if !guard::uncancelled(|| self.background.hand_over_at_exit()) {
            say_interrupted();
        } else if !self.is_concluded.load(Ordering::SeqCst) {
            guard::isolated(|| self.conclude_on_this_thread(Ending::Exited, is_in_tool()));
        }
    }

    fn conclude_on_this_thread(&self, ending: Ending, is_in_tool: bool) {
        let is_in_hook = self.threads.own_slot().is_some_and(|slot| slot.state() == State::InHook);
        // Only a signal handler gets here from the middle of our own code, which may hold a lock.
        match is_in_hook && !is_in_tool && !self.fences().exclusion.is_fencing() {
            true => say_interrupted(),
            false => self.conclude(ending),
        }
    }
}

fn say_interrupted() {
    output::say_as_it_is(
        "KokkosP: the program ended while it held a lock that the tools need, as in a signal \
         handler. The report may be missing; the last snapshot (.kprof) stands.\n",
    );
}

impl Employer for Runtime {
    fn is_deserted(&self) -> bool {
        self.threads.is_empty()
    }

    fn conclude(&self, ending: Ending) {
        if self.is_concluded.swap(true, Ordering::SeqCst) {
            return;
        }
        let context = self.context;
        context.fences.device_times.get().inspect(|times| times.finish(ending));
        let now = Instant::now(context, ending);
        context.sampling.inspect(|sampling| sampling.stop());
        let profiles = self.background.stop();
        if self.gave_help.load(Ordering::Relaxed) {
            // Kokkos exits after the help, and nobody wants an empty report of that.
            profiles.into_iter().flatten().for_each(|mut profile| profile.file.remove());
            roll_call(context).inspect(RollCall::withdraw);
        } else {
            shut_down(context, ending, &now, profiles);
        }
        context.witness.stop();
        context.run.report_repeated_warnings();
        finish_third_parties(context, ending);
    }
}

impl DeviceSink for Runtime {
    fn locate(&self, origin: &mut Origin) {
        let Context { run, fences, .. } = self.context;
        if fences.device_times.get().is_some_and(|times| times.need_launch_times()) {
            (origin.thread, origin.ticks) = (this_thread(), run.clock.now());
        }
        // A thread that Kokkos has never used launches outside all regions.
        origin.inside = Inside::Other;
        self.threads.own_slot().and_then(|slot| {
            slot.peek(|thread| match thread {
                Thread::Lone(spans) => spans.locate(origin),
                Thread::Chain(spans) => spans.locate(origin),
            })
        });
    }

    fn deliver(&self, work: &[Work], lost: u64) {
        let Context { run, fences, .. } = self.context;
        if guard::catch(|| fences.device_times.get().map(|it| it.deliver(work, lost))).is_none() {
            run.say_once(format!(
                "an internal error has cost device times: {}",
                guard::last_panic()
            ));
        }
    }
}

impl Thread {
    /// The program gets an exception from a begin hook, so it will not end that span.
    pub fn take_back(&mut self) {
        match self {
            Thread::Lone(spans) => spans.take_back(),
            Thread::Chain(spans) => spans.take_back(),
        }
    }

    /// Frees the tools' state for this thread too, which leaves room for their reports.
    fn finalize(&mut self) {
        match self {
            Thread::Lone(spans) => {
                spans.finalize();
                spans.sink.recorder.forget_labels();
            }
            Thread::Chain(spans) => {
                spans.finalize();
                spans.sink.retire();
            }
        }
    }
}

fn announce(Context { run, chain, fencing, .. }: &Context, device_times: bool) {
    // Scripts look for these words of upstream's banners.
    let names = chain.traits().map(|tool| match &*tool.name {
        "memory_events" => "memory_events (MemoryEvents loaded)",
        "kernel_filter" if tool.gating.filtered => "kernel_filter (Kernel Filtering is enabled)",
        name => name,
    });
    let names: Vec<_> = names.collect();
    let fences = match run.global_fences() {
        _ if *fencing == Fencing::NONE => "no fences",
        _ if device_times => "device times",
        Some(false) => "fences off, so a GPU kernel's time is that of its launch",
        Some(true) => "fences on every back end",
        None => "fences on GPU back ends only",
    };
    if !names.is_empty() {
        run.advise(format!("kp {}: {}; {fences}", env!("CARGO_PKG_VERSION"), names.join(", ")));
    }
}

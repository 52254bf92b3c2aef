//! The tools of one run, from Kokkos's init to its finalize.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::chain::{ChainThread, start_chain};
use crate::dispatch::{Dispatch, Route};
use crate::lasting::lasting;
use crate::link::{Link, Tool};
use crate::settings::{COMMON, help_text};
use crate::sys::guard;
use crate::sys::per_thread::{PerThread, Shortcuts, Slot};
use crate::ticker::Ticker;
use crate::{Connector, Ending, Fencing, Gating, Info, Moment, Role, Run, Start, output};

pub struct Session<C: Connector> {
    threads: PerThread<Dispatch<C>>,
    run: &'static Run,
    /// This library's tool, if no other follows it.
    alone: Option<&'static Tool<C>>,
    links: &'static [&'static dyn Link],
    ours: Vec<&'static Info>,
    fencing: Fencing,
    ticker: Ticker,
    gave_help: AtomicBool,
}

impl<C: Connector> Session<C> {
    pub fn start(
        load_seq: usize,
        interface_version: u64,
        shortcuts: &'static Shortcuts<Dispatch<C>>,
    ) -> Option<&'static Session<C>> {
        let run = Run::start(interface_version);
        let Some(threads) = PerThread::new(shortcuts) else {
            run.say_once("the tools are off: the process has no thread keys left".into());
            return None;
        };
        let start = Start { run, load_seq, gating: Gating::default() };
        let own = Tool::<C>::start(&start);
        let chain = start_chain(&C::INFO, own.map(|tool| tool as _), &start);
        let links = &*chain.links.leak();
        let tools = || links.iter().filter(|link| link.role() != Role::Gate);
        let fencing = match run.fences.setting {
            Some(true) if tools().count() > 0 => Fencing::ALL,
            _ => tools().fold(Fencing::NONE, |all, link| all.union(link.fencing())),
        };
        announce(run, links, fencing);
        run.leave_marker(
            links
                .iter()
                .any(|link| kp_launch::tools::ALL[..8].iter().any(|tool| tool.name == link.name())),
        );
        let session: &'static Session<C> = lasting(Box::new(Session {
            threads,
            run,
            alone: own.filter(|_| links.len() == 1 && C::INFO.role != Role::Gate),
            links,
            ours: chain.ours,
            fencing,
            ticker: Ticker::new(run, links),
            gave_help: false.into(),
        }));
        session.own_slot();
        Some(session)
    }

    pub fn run(&self) -> &'static Run {
        self.run
    }

    /// Whether every tool has declined to start, so that events need go nowhere.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.links.is_empty()
    }

    pub fn own_slot(&'static self) -> Option<&'static Slot<Dispatch<C>>> {
        if self.is_idle() {
            return None;
        }
        self.threads.own_slot().or_else(|| {
            guard::isolated(|| {
                self.threads.occupy(|| self.new_thread());
                self.ticker.ensure_running(|| self.threads.is_empty());
            });
            self.threads.own_slot()
        })
    }

    /// Returns false, and does nothing, if this thread is inside a hook already.
    fn on_thread(&'static self, body: impl FnOnce(&mut Dispatch<C>)) -> bool {
        self.own_slot().and_then(|slot| slot.enter(body)).is_some()
    }

    fn new_thread(&self) -> Dispatch<C> {
        let route = match self.alone.and_then(Tool::thread) {
            Some(tool) => Route::Alone(tool),
            None => {
                Route::Chain(ChainThread::new(self.links, self.run.fences.setting == Some(true)))
            }
        };
        Dispatch::new(route, self.run, self.fencing)
    }

    pub fn arguments(&'static self, words: &[&CStr]) {
        self.on_thread(|_| self.links.iter().for_each(|link| link.arguments(words)));
    }

    pub fn help(&'static self, program: &CStr) {
        self.gave_help.store(true, Ordering::Relaxed);
        for Info { name, about, settings, .. } in &self.ours {
            output::print_text(&help_text(&format!("libkp_{name}.so: {about}"), settings));
        }
        self.on_thread(|_| self.links.iter().for_each(|link| link.help(program)));
        output::print_text(&help_text("Settings for every tool:", &COMMON));
    }

    pub fn finish(&'static self, ending: Ending) {
        if self.is_idle() {
            return;
        }
        let outside_hooks = self.on_thread(|thread| {
            if ending == Ending::Finalized {
                thread.close_all("Kokkos was finalized");
                thread.stop_sections();
            }
            thread.retire();
        });
        if !outside_hooks && !self.run.fences.is_fencing() && !guard::has_panicked() {
            // A signal handler got here from the middle of a hook, which may hold a lock.
            return self
                .run
                .say_once("the program exited inside a hook; the last snapshot stands".into());
        }
        self.threads.close_shortcuts();
        let now = Moment::now(&self.run.clock);
        self.ticker.stop();
        // Kokkos exits after the help, and nobody wants an empty report of that.
        let helped = self.gave_help.load(Ordering::Relaxed);
        for link in self.links.iter().filter(|link| !helped || link.is_third_party()) {
            link.finish(&now, ending);
        }
        self.run.report_repeated_warnings();
    }
}

fn announce(run: &Run, links: &[&dyn Link], fencing: Fencing) {
    let names: Vec<_> = links.iter().map(|link| link.name()).collect();
    let fences = match run.fences.setting {
        _ if fencing == Fencing::NONE => "no fences",
        Some(false) => "fences off, so a GPU kernel's time is that of its launch",
        Some(true) => "fences on every back end",
        None => "fences on GPU back ends only",
    };
    if !names.is_empty() {
        run.advise(format!("kp {}: {}; {fences}", env!("CARGO_PKG_VERSION"), names.join(", ")));
    }
}

//! The focused NVTX connector: each kernel gets a domain, and the CUDA profiler runs only around
//! kernels. Behind the filter, that profiles the chosen kernels and nothing else.

mod domains;
mod driver;
mod profiler;

use domains::Domains;
use kp_core::os::uncancelled;
use kp_core::{Connector, Fencing, Finish, Info, Kernel, Kind, LabelCache, Role, Start};
use kp_nvtx::{Domain, Nvtx, PROFILER};
use profiler::Profiler;

struct Focused {
    /// `None` if no profiler listens to NVTX. One may still obey the driver's switch.
    domains: Option<Domains>,
    profiler: Profiler,
}

#[derive(Default)]
struct Thread {
    domains: LabelCache<Domain>,
    kernels: u64,
    /// The domain and the id of each open kernel's range.
    ranges: Vec<Option<(Domain, u64)>>,
}

/// A token is the place of the kernel's range, followed by this bit.
const ENTERED_PROFILER: u64 = 1;

kp_core::export!(Focused);

impl Connector for Focused {
    const INFO: Info = Info {
        name: "nvtx_focused",
        about: "gives each kernel an NVTX domain, and runs the CUDA profiler only around kernels.",
        role: Role::Observer,
        settings: &[PROFILER.about],
    };

    /// Only with a profiler or a driver, and those calls have their own guards.
    const CALLS_OUT: bool = false;

    type Thread = Thread;

    fn start(&Start { run, .. }: &Start) -> Option<Focused> {
        Some(Focused { domains: Nvtx::attach(run).map(Domains::new), profiler: Profiler::new(run) })
    }

    fn new_thread(&self) -> Thread {
        Thread::default()
    }

    fn fencing(&self) -> Fencing {
        Fencing::KERNELS
    }

    #[inline]
    fn begin_kernel(&self, thread: &mut Thread, kernel: &Kernel) -> u64 {
        thread.kernels += 1;
        let entered = u64::from(self.profiler.enter(kernel, thread.kernels));
        let Some(domains) = &self.domains else { return entered };
        let range = uncancelled(|| {
            let domain = domains.of(kernel, &mut thread.domains);
            (domain, domains.nvtx.start_in(domain, kernel.label))
        });
        let place = thread.ranges.iter().position(Option::is_none).unwrap_or(thread.ranges.len());
        thread.ranges.resize(thread.ranges.len().max(place + 1), None);
        thread.ranges[place] = Some(range);
        (place as u64) << 1 | entered
    }

    #[inline]
    fn end_kernel(&self, thread: &mut Thread, _: Kind, token: u64) {
        if let Some(domains) = &self.domains
            && let Some((domain, id)) = thread.ranges[token as usize >> 1].take()
        {
            uncancelled(|| domains.nvtx.end_in(domain, id));
        }
        if token & ENTERED_PROFILER != 0 {
            uncancelled(|| self.profiler.leave());
        }
    }

    fn finish(&self, finish: Finish) {
        // With no NVTX either, the line at the start has said enough.
        if self.domains.is_some() && !self.profiler.has_driver() {
            finish.run.advise(
                "the CUDA profiler was never started: no kernel ran with libcuda.so.1 loaded."
                    .into(),
            );
        }
    }
}

//! The samples and waits of each place, added up.

use hashbrown::HashMap;
use kp_core::Place;
use kp_profile::host::{Category, Host, Row, Teamwork};
use kp_profile::{Module, NodeId};

use crate::activity::Activity;
use crate::ring::PERIOD_NS;
use crate::unwind::Code;

/// Past this many, a place's further functions have no name.
const MAX_ACTIVITIES: usize = 4096;
/// A profile names the functions of its longest rows.
const MAX_NAMED_ROWS: usize = 500;

/// What a thread did while it was in one place.
#[derive(Clone, Default)]
pub struct Spent {
    samples: HashMap<Activity, u64>,
    /// Where the thread was found while it was blocked.
    looks: HashMap<Activity, u64>,
    pub blocked_ns: u64,
    pub core_wait_ns: u64,
    pub work_samples: u64,
    pub is_under_openmp: bool,
}

fn count(counts: &mut HashMap<Activity, u64>, activity: Activity, times: u64) {
    let has_room = counts.len() < MAX_ACTIVITIES || counts.contains_key(&activity);
    let activity = if has_room { activity } else { Activity::unnamed(activity.category) };
    *counts.entry(activity).or_default() += times;
}

impl Spent {
    pub fn sample(&mut self, activity: Activity) {
        count(&mut self.samples, activity, 1);
    }

    pub fn look(&mut self, activity: Activity) {
        count(&mut self.looks, activity, 1);
    }

    /// The blocked time is shared among the functions as the looks are.
    fn nanoseconds(&self) -> impl Iterator<Item = (Activity, u64)> {
        let looks: u64 = self.looks.values().sum();
        let sampled = self.samples.iter().map(|(&it, &samples)| (it, samples * PERIOD_NS));
        let blocked = self.looks.iter().map(move |(&it, &n)| (it, self.blocked_ns / looks * n));
        let unnamed = [
            (Activity::unnamed(Category::Blocked), if looks == 0 { self.blocked_ns } else { 0 }),
            (Activity::unnamed(Category::CoreWait), self.core_wait_ns),
        ];
        sampled.chain(blocked).chain(unnamed).filter(|it| it.1 > 0)
    }
}

#[derive(Clone, Default)]
struct Kernel {
    /// By thread.
    work_samples: HashMap<i32, u64>,
    is_openmp: bool,
}

#[derive(Clone, Default)]
pub struct Tally {
    places: HashMap<Place, Spent>,
    kernels: HashMap<Place, Kernel>,
}

impl Tally {
    pub fn add(&mut self, place: Place, spent: Spent) {
        let total = self.places.entry(place).or_default();
        spent.samples.into_iter().for_each(|(it, times)| count(&mut total.samples, it, times));
        spent.looks.into_iter().for_each(|(it, times)| count(&mut total.looks, it, times));
        total.blocked_ns += spent.blocked_ns;
        total.core_wait_ns += spent.core_wait_ns;
    }

    pub fn add_work(&mut self, place: Place, thread: i32, samples: u64, is_openmp: bool) {
        let kernel = self.kernels.entry(place).or_default();
        *kernel.work_samples.entry(thread).or_default() += samples;
        kernel.is_openmp |= is_openmp;
    }

    /// The work of a call that is still open is not known yet.
    pub fn forget_kernel(&mut self, place: Place) {
        self.kernels.remove(&place);
    }

    pub fn fill(&self, host: &mut Host, modules: &[Module], id_of: &dyn Fn(Place) -> NodeId) {
        let seconds = |nanoseconds: u64| nanoseconds as f64 * 1e-9;
        let mut rows = Vec::new();
        for (&place, spent) in &self.places {
            rows.extend(spent.nanoseconds().map(|(it, ns)| (id_of(place), it, ns)));
        }
        rows.sort_unstable_by_key(|row| !row.2);
        let (mut numbers, mut sums) = (HashMap::new(), HashMap::<_, u64>::new());
        for (rank, (place, Activity { category, function, caller }, ns)) in (0..).zip(rows) {
            let mut number = |(module, offset): Code| {
                // Of a short row only the library is kept.
                let offset = if rank < MAX_NAMED_ROWS { offset } else { 0 };
                *numbers
                    .entry((module, offset))
                    .or_insert_with(|| host.code.push(&modules[module as usize], offset))
            };
            let caller = caller.filter(|_| rank < MAX_NAMED_ROWS).map(&mut number);
            *sums.entry((place, category, function.map(number), caller)).or_default() += ns;
        }
        let row = |((place, category, function, caller), ns)| Row {
            place,
            category,
            function,
            caller,
            seconds: seconds(ns),
        };
        host.rows = sums.into_iter().map(row).collect();
        for (&place, kernel) in self.kernels.iter().filter(|(_, kernel)| kernel.is_openmp) {
            let work = || kernel.work_samples.values().map(|samples| samples * PERIOD_NS);
            let (all, most) = (seconds(work().sum()), seconds(work().max().unwrap_or(0)));
            host.kernels.push(Teamwork { place: id_of(place), seconds: all, most_seconds: most });
        }
    }
}

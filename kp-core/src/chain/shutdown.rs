//! The end of a run, once its events have stopped: files, the sum over ranks, and each tool's turn.
//!
//! A job makes one collective for all its tools, and each rank takes part whatever has become of
//! its own. So no rank waits for one whose tool is missing, off or broken. A roll call first makes
//! sure that all ranks have been asked to merge.

use std::collections::BTreeMap;

use kp_launch::RollCall;
use kp_profile::{Ending, Summary, Views};

use super::context::Context;
use super::finish::Job;
use super::profiles::{Instant, ToolProfile};
use super::{Finish, Merging, Tool};
use crate::os::mpi::{Mpi, World};
use crate::os::{guard, heap};
use crate::output::Run;
use crate::output::settings::{MPI, MPI_ROLL_CALL};
use crate::record::FOLDED;

/// By the name of the tool.
type Sums = BTreeMap<String, Summary>;

pub fn shut_down(
    context: &Context,
    ending: Ending,
    now: &Instant,
    mut profiles: Vec<Option<ToolProfile>>,
) {
    let (run, tools) = (context.run, &context.chain.tools);
    let is_asked = run.is_on(&MPI);
    let merges = |tool: &dyn Tool| match tool.traits().merging {
        Merging::IfAsked => is_asked && tool.views().is_some(),
        merging => merging == Merging::Always,
    };
    let has_merging_tool = tools.iter().any(|&(tool, _)| merges(tool));
    let world = will_join(context).then(|| join(context, ending)).and_then(|joined| {
        let explain = |why| run.advise(format!("each rank has its own output, as {why}."));
        joined.map_err(|why| has_merging_tool.then(|| explain(why))).ok()
    });
    if context.chain.recorders.iter().flatten().any(|recorder| recorder.has_folded()) {
        run.say_once(match heap::is_short() {
            true => format!("warning: the process came near its limit on memory (ulimit -v or -d). Names that were new from then on are added up as {FOLDED:?}."),
            false => format!("warning: the call tree has reached a limit. Under {FOLDED:?} regions are listed side by side."),
        });
    }
    let has_room = heap::has_room_for_reports();
    for mut profile in profiles.iter_mut().filter(|_| !has_room).filter_map(Option::take) {
        run.say_once("the process has too little memory left for a report".into());
        profile.snapshot(now, &|| ());
        profile.file.say_where();
    }

    // What is to be merged is made first. The rest is made in its turn, and takes memory only then.
    let mut own = Sums::new();
    let mut job = None;
    if let Some(world) = world {
        for (&(tool, _), profile) in tools.iter().zip(&mut profiles).filter(|it| merges(it.0.0)) {
            let summary = conclude(run, tool, profile.as_mut(), now, Some(world.rank));
            own.insert(tool.traits().name.clone(), summary);
        }
        let explain = |error: String| run.say_once(format!("the ranks are not merged: {error}"));
        job = reduce(&world, own.clone()).map_err(explain).ok();
    }
    for (&(tool, _), profile) in tools.iter().zip(&mut profiles) {
        if tool.traits().is_third_party || !has_room && tool.views().is_some() {
            tool.flush();
            continue;
        }
        let name = &tool.traits().name;
        let (summary, job) = match (own.remove(name), &job) {
            (Some(summary), Some(sums)) => (summary, Job::Merged(sums.get(name))),
            (summary, _) => {
                let concluded = || conclude(run, tool, profile.as_mut(), now, None);
                (summary.unwrap_or_else(concluded), Job::NotMerged)
            }
        };
        tool.finish(Finish { run, ending, own: &summary, job });
        match profile.as_mut().filter(|_| !run.keeps_profiles()) {
            // The profile is all that is left of a report that could not be written.
            Some(profile) if run.lost_output() => profile.file.rescue(&profile.whole(now, true)),
            Some(profile) => profile.file.remove(),
            None => {}
        }
    }
}

/// They come last, as one may exit or crash.
pub fn finish_third_parties(&Context { run, ref chain, .. }: &Context, ending: Ending) {
    for (tool, _) in chain.tools.iter().filter(|(tool, _)| tool.traits().is_third_party) {
        tool.finish(Finish { run, ending, own: &Summary::default(), job: Job::NotMerged });
    }
}

pub fn will_join(context: &Context) -> bool {
    context.run.is_on(&MPI) || context.chain.traits().any(|tool| tool.merging == Merging::Always)
}

/// The one that this rank must answer, if it is to merge.
pub fn roll_call(context: &Context) -> Option<RollCall> {
    let run = context.run;
    let is_held = will_join(context) && run.is_on(&MPI_ROLL_CALL);
    is_held.then(|| RollCall::of(&run.launch, run.output_folder()))?
}

fn join(context: &Context, ending: Ending) -> Result<World, &'static str> {
    const ABSENT: &str = "not all ranks answered in the output folder: they differ in KP_MPI or \
        their tools, or cannot all write there (then set KP_MPI_ROLL_CALL=0)";
    let mpi = match ending {
        Ending::Finalized => Mpi::find(),
        _ => Err("the program exited without Kokkos::finalize"),
    };
    let Some(call) = roll_call(context) else { return mpi?.join() };
    let mpi = mpi.inspect_err(|_| call.withdraw())?;
    if call.will_all_come(mpi.size) { mpi.join() } else { Err(ABSENT) }
}

/// Writes what is left of a tool's streams and its profile, and makes the summary that it wants.
/// `rank` is MPI's, if the summary will be merged.
fn conclude(
    run: &Run,
    tool: &dyn Tool,
    profile: Option<&mut ToolProfile>,
    now: &Instant,
    rank: Option<u32>,
) -> Summary {
    tool.flush();
    let views = tool.views();
    let summarize = |recorded: &mut ToolProfile| {
        let mut profile = recorded.whole(now, run.keeps_profiles());
        if run.keeps_profiles() {
            recorded.file.write(&profile);
        }
        let mut views = Views { classic: true, ..views? };
        if rank.is_some() {
            profile.process.rank = rank;
            // What is small on one rank may still count in the sum.
            views.bottom_up_from_percent = views.bottom_up_from_percent.map(|_| 0.0);
        }
        Some(Summary::new(profile, views))
    };
    let wanted = profile.filter(|_| views.is_some() || run.keeps_profiles());
    let summary = guard::catch(|| wanted.and_then(summarize));
    if summary.is_none() {
        run.say_once(format!("an internal error has cost a profile: {}", guard::last_panic()));
    }
    summary.flatten().unwrap_or_default()
}

/// A binomial tree: in each round, every second remaining rank hands its sums down and leaves with
/// none. A rank that gave up would leave its parent waiting, so an error is held until the end.
fn reduce(world: &World, mut sums: Sums) -> Result<Sums, String> {
    let mut outcome = Ok(());
    for distance in (0..u32::BITS).map(|round| 1 << round).take_while(|&step| step < world.size) {
        if world.rank & distance != 0 {
            world.send(world.rank - distance, &serde_json::to_vec(&sums).unwrap_or_default())?;
            return outcome.map(|()| Sums::new());
        } else if world.rank + distance < world.size {
            let from = world.rank + distance;
            let add = || {
                let parts: Sums =
                    serde_json::from_slice(&world.receive(from)?).map_err(|it| it.to_string())?;
                parts
                    .into_iter()
                    .for_each(|(tool, part)| sums.entry(tool).or_default().merge(part));
                Ok(())
            };
            let added = guard::catch(add).unwrap_or_else(|| Err(guard::last_panic()));
            outcome =
                outcome.and(added.map_err(|error: String| format!("from rank {from}: {error}")));
        }
    }
    outcome.map(|()| sums)
}

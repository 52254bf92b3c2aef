//! Which processes were one job.
//!
//! Processes can be of one job only if they agree on the run, the launch and its size. If a rank
//! then comes twice, there were several: a script ran several programs on each rank, or the
//! launcher names no launch. Those are kept apart only by what is known. The rest stand alone.

use std::collections::{BTreeMap, BTreeSet};

/// Names are given as hashes, since there is one of these for each rank.
#[derive(Clone, Copy, Debug, Default)]
pub struct Process {
    pub run: Option<u64>,
    pub launch: Option<u64>,
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    pub program: u64,
    /// The program with its arguments.
    pub command: u64,
    pub started: f64,
    /// The last that is known of it.
    pub ended: f64,
}

#[derive(Debug, PartialEq)]
pub struct Job {
    /// Places in the list of processes, by rank.
    pub members: Vec<usize>,
    /// Whether this is one rank that could belong to several jobs.
    pub is_unplaced: bool,
}

/// Processes with their places in the list, in the order of their starts.
type Group<'a> = Vec<(usize, &'a Process)>;

/// Oldest first.
pub fn jobs(processes: &[Process]) -> Vec<Job> {
    let mut all: Group = processes.iter().enumerate().collect();
    all.sort_by(|(_, a), (_, b)| a.started.total_cmp(&b.started).then(a.rank.cmp(&b.rank)));
    let mut jobs = Vec::new();
    for group in split(&all, |it| (it.run, it.launch, it.ranks, it.rank.is_some())) {
        divide(group, &mut jobs);
    }
    jobs.sort_by(|a, b| {
        let [a, b] = [a, b].map(|job| job.members[0]);
        processes[a].started.total_cmp(&processes[b].started).then(a.cmp(&b))
    });
    for job in &mut jobs {
        job.members.sort_unstable_by_key(|&member| processes[member].rank);
    }
    jobs
}

fn divide(group: Group, jobs: &mut Vec<Job>) {
    let (ranks, first) = (ranks_of(&group), group[0].1);
    if ranks.len() == group.len() {
        let members = group.iter().map(|(place, _)| *place).collect();
        return jobs.push(Job { members, is_unplaced: false });
    } else if ranks.len() == 1 {
        return stand_alone(group, false, jobs);
    }
    // With no name for the launch, programs that share out the ranks may be one job.
    let is_named = first.launch.is_some();
    let by = |key: fn(&Process) -> u64, needs_all_ranks: bool| {
        let parts = split(&group, key);
        let is_whole = |part: &Group| !needs_all_ranks || ranks_of(part) == ranks;
        (parts.len() > 1 && parts.iter().all(is_whole)).then_some(parts)
    };
    let parts = by(|it| it.program, !is_named).or_else(|| by(|it| it.command, true));
    match parts.or_else(|| if is_named { turns(&group) } else { periods(&group) }) {
        Some(parts) => parts.into_iter().for_each(|part| divide(part, jobs)),
        None => stand_alone(group, true, jobs),
    }
}

fn stand_alone(group: Group, is_unplaced: bool, jobs: &mut Vec<Job>) {
    jobs.extend(group.iter().map(|(place, _)| Job { members: vec![*place], is_unplaced }));
}

fn split<'a, Key: Ord>(group: &Group<'a>, key: impl Fn(&Process) -> Key) -> Vec<Group<'a>> {
    let mut parts = BTreeMap::<Key, Group>::new();
    group.iter().for_each(|&member| parts.entry(key(member.1)).or_default().push(member));
    parts.into_values().collect()
}

fn ranks_of(group: &[(usize, &Process)]) -> BTreeSet<Option<u32>> {
    group.iter().map(|(_, process)| process.rank).collect()
}

/// The processes of each rank, if all ranks have equally many.
fn even_lanes<'a>(group: &Group<'a>) -> Option<Vec<Group<'a>>> {
    Some(split(group, |it| it.rank)).filter(|all| all.iter().all(|it| it.len() == all[0].len()))
}

/// Every rank's first process, every rank's second, and so on, if each ran one at a time.
fn turns<'a>(group: &Group<'a>) -> Option<Vec<Group<'a>>> {
    let in_turn = |lane: &Group| lane.windows(2).all(|two| two[0].1.ended <= two[1].1.started);
    let lanes = even_lanes(group).filter(|lanes| lanes.iter().all(in_turn))?;
    Some((0..lanes[0].len()).map(|turn| lanes.iter().map(|lane| lane[turn]).collect()).collect())
}

/// Cuts where nothing was running. The ranks of a short job need not overlap, so while no rank is
/// missing, a cut also needs a rank that comes again.
fn periods<'a>(group: &Group<'a>) -> Option<Vec<Group<'a>>> {
    let mut busy_until = f64::MIN;
    let stretches = group.chunk_by(|(_, earlier), (_, later)| {
        busy_until = busy_until.max(earlier.ended);
        later.started < busy_until
    });
    let is_even = even_lanes(group).is_some();
    let (mut periods, mut taken) = (Vec::<Group>::new(), BTreeSet::new());
    for stretch in stretches {
        let ranks = ranks_of(stretch);
        match periods.last_mut().filter(|_| is_even && ranks.is_disjoint(&taken)) {
            Some(period) => period.extend(stretch),
            None => {
                periods.push(stretch.to_vec());
                taken.clear();
            }
        }
        taken.extend(ranks);
    }
    (periods.len() > 1).then_some(periods)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each process is its program, its rank, and when it started and ended.
    fn grouped(launch: Option<u64>, processes: &[(char, u32, u32, u32)]) -> String {
        let process = |&(program, rank, started, ended): &(char, u32, u32, u32)| Process {
            launch,
            rank: Some(rank),
            program: program.into(),
            command: program.into(),
            started: started.into(),
            ended: ended.into(),
            ..Process::default()
        };
        let shown = |job: &Job| {
            let members: String = job.members.iter().map(usize::to_string).collect();
            members + if job.is_unplaced { "?" } else { "" }
        };
        let processes: Vec<_> = processes.iter().map(process).collect();
        jobs(&processes).iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn jobs_side_by_side_are_told_apart_by_their_programs_or_not_at_all() {
        for launch in [None, Some(1)] {
            let two = |other| [('a', 0, 0, 9), (other, 1, 1, 9), (other, 0, 2, 9), ('a', 1, 3, 9)];
            assert_eq!(grouped(launch, &two('b')), "03 21");
            assert_eq!(grouped(launch, &two('a')), "0? 1? 2? 3?");
        }
    }

    #[test]
    fn a_rank_may_run_ahead_within_one_launch() {
        let runs = [('a', 0, 0, 1), ('a', 0, 2, 3), ('a', 1, 4, 5), ('a', 1, 6, 7)];
        assert_eq!(grouped(Some(1), &runs), "02 13");
        assert_eq!(grouped(Some(1), &runs[..3]), "0? 1? 2?");
        assert_eq!(grouped(Some(1), &[('p', 0, 0, 1), ('a', 1, 0, 5), ('a', 0, 2, 5)]), "0 21");
    }

    #[test]
    fn unnamed_launches_of_coupled_programs_are_cut_where_nothing_ran() {
        let runs = [('a', 0, 0, 1), ('b', 1, 2, 3), ('b', 1, 4, 6), ('a', 0, 5, 6)];
        assert_eq!(grouped(None, &runs), "01 32");
    }

    #[test]
    fn a_rank_that_is_lost_is_not_replaced_by_the_next_jobs() {
        assert_eq!(grouped(None, &[('a', 1, 0, 1), ('a', 0, 2, 5), ('a', 1, 3, 5)]), "0 12");
    }
}

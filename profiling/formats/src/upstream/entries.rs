//! Builds a profile from the entries of one of upstream's reports, whatever their layout.

use kp_profile::memory::FAMILIES;
use kp_profile::text::quoted;
use kp_profile::{Kind, MAX_DEPTH, NodeId, Profile, Stats, copy, display_name, is_duration};

pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub calls: u64,
    pub seconds: f64,
}

/// An entry of the stack's top-down tree.
pub struct Branch {
    pub entry: Entry,
    /// 0 at the top.
    pub depth: usize,
    pub percent: f64,
}

/// `PARALLEL-FOR`, `PARALLEL_FOR` and `for` are one kind. Kinds that are new to us are kernels.
pub fn kind_of(spelling: &str) -> Kind {
    let word = spelling.trim_matches([' ', '(', ')']).rsplit(['-', '_']).next().unwrap_or_default();
    let word = if word == "ParRed" { "reduce" } else { word.trim_start_matches("Par") };
    let kinds = [Kind::Reduce, Kind::Scan, Kind::Single, Kind::Region, Kind::Copy];
    kinds.into_iter().find(|kind| word.eq_ignore_ascii_case(kind.as_str())).unwrap_or(Kind::For)
}

pub fn flat(seconds: f64, entries: impl IntoIterator<Item = Entry>) -> Result<Profile, String> {
    let mut profile = empty(kp_profile::FLAT_SOURCE, seconds)?;
    entries.into_iter().try_for_each(|entry| add(&mut profile, NodeId::ROOT, &entry).map(drop))?;
    Ok(profile)
}

/// Each branch follows its parent. `is_ours` tells which way the arrows of copies point.
pub fn tree(seconds: f64, branches: Vec<Branch>, is_ours: bool) -> Result<Profile, String> {
    let mut profile = empty(kp_profile::STACK_SOURCE, seconds)?;
    let mut path = vec![NodeId::ROOT];
    for Branch { mut entry, depth, .. } in branches {
        if depth >= path.len() {
            return Err(format!("the parent of {} does not come before it", quoted(&entry.name)));
        } else if depth == MAX_DEPTH {
            return Err(format!("the tree is deeper than the limit of {MAX_DEPTH}"));
        } else if entry.kind == Kind::Copy {
            entry.name = copy_name(&entry.name, is_ours).unwrap_or(entry.name);
        }
        path.truncate(depth + 1);
        path.push(add(&mut profile, path[depth], &entry)?);
    }
    Ok(profile)
}

/// The time that the shares are of. The largest has the most digits to work it out from.
pub fn base_seconds(branches: &[Branch]) -> f64 {
    let largest = branches.iter().max_by(|a, b| a.percent.total_cmp(&b.percent));
    let by_share = largest.filter(|it| it.percent > 0.0).map(|it| it.entry.seconds / it.percent);
    let tops = branches.iter().filter(|it| it.depth == 0).map(|it| it.entry.seconds);
    tops.fold(0.0, |sum, seconds| sum + seconds).max(by_share.unwrap_or(0.0) * 100.0)
}

/// The name of the first space of one of upstream's sections: `Cuda` for `CUDA`.
pub fn space_of(family: &str) -> &str {
    FAMILIES.iter().find(|(name, _)| *name == family).map_or(family, |(_, space)| space)
}

/// Upstream's arrow points from the destination to the source.
fn copy_name(printed: &str, is_ours: bool) -> Option<String> {
    let (views, left, right) = copy::parts(printed)?;
    let (from, to) = if is_ours || !copy::moves_data(left) { (left, right) } else { (right, left) };
    Some(copy::joined(views, space_of(from), space_of(to)))
}

fn empty(source: &str, seconds: f64) -> Result<Profile, String> {
    let mut profile = Profile::default();
    (profile.process.tool, profile.process.seconds) = (source.into(), seconds);
    is_duration(seconds)
        .then_some(profile)
        .ok_or(format!("the run time is impossible: {seconds} s"))
}

fn add(profile: &mut Profile, parent: NodeId, entry: &Entry) -> Result<NodeId, String> {
    let &Entry { kind, ref name, calls, seconds } = entry;
    if !is_duration(seconds) {
        return Err(format!("{} has an impossible time: {seconds} s", quoted(name)));
    }
    let name = profile.names.intern(&display_name(name.as_bytes()));
    let id = profile.tree.child(parent, kind, name);
    profile.tree[id].stats.add(&Stats { calls, seconds, ..Stats::default() });
    Ok(id)
}

//! Opens and starts the libraries of the list.

use std::path::Path;

use kp_launch::tools::{self, file_name};
use kp_profile::base_name;
use kp_profile::text::quoted;

use super::entry::{AddOn, Entry, SYMBOL};
use super::head::MPI_HOOKS;
use super::list;
use super::third_party::ThirdParty;
use crate::chain::{
    DeviceSource, Fences, Gating, Info, Loaded, MpiSource, Offer, Role, Start, Tool,
};
use crate::os::library::{path_of, this_library_path};
use crate::os::{Library, process};
use crate::output::Run;
use crate::output::settings::{DEVICE_TIMES, GLOBAL_FENCES, HOST_SAMPLES, MPI_TIMES};

/// A stage's number is kept in a byte, and no use needs as many.
const MAX_TOOLS: usize = 32;

pub fn start_tools(
    own: &Entry,
    load_seq: usize,
    run: &'static Run,
    fences: &'static Fences,
    is_early: bool,
) -> Loaded {
    let (tools, ours, seen) = (Vec::new(), vec![own.info], vec![own.info.name.to_owned()]);
    let mut chain = Loader { tools, ours, seen, fences };
    let device_source = run.is_on(&DEVICE_TIMES).then(|| device_source(run, is_early));
    let device_times = matches!(device_source, Some(Ok(_)));
    let first = Start { run, load_seq, gating: Gating::default(), device_times };
    chain.tools.extend((own.start)(&first));
    let entries = own_list(run, load_seq);
    for (load_seq, entry) in entries.iter().enumerate().skip(load_seq + 1) {
        let gates = chain.tools.iter().map(|tool| tool.traits().gating);
        let start = Start { load_seq, gating: gates.fold(first.gating, Gating::then), ..first };
        if let Err(reason) = chain.add(entry, &start) {
            run.say_once(format!("{} is skipped: {reason}", quoted(entry)));
        }
    }
    if let Some(gate) = chain.tools.last().filter(|tool| tool.traits().role == Role::Gate) {
        let name = &gate.traits().name;
        run.advise(format!("{name} does nothing, as no tool follows it. Add one after a \";\"."));
    }
    // Behind another head, a variable may be meant for upstream's tool.
    if load_seq == 0 && !entries.is_empty() {
        advise_of_missing_tools(run, &entries, &chain.seen);
    }
    let times_mpi = chain.tools.iter().any(|tool| tool.traits().mpi_calls) && run.is_on(&MPI_TIMES);
    let mpi_source = times_mpi.then(|| attached_mpi_source(run)).flatten();
    let host_sampler = run.is_on(&HOST_SAMPLES).then(|| open_add_on(tools::HOST_SAMPLES));
    Loaded { tools: chain.tools, listed: chain.ours, device_source, mpi_source, host_sampler }
}

fn attached_mpi_source(run: &'static Run) -> Option<&'static dyn MpiSource> {
    let source = open_add_on::<dyn MpiSource>(tools::MPI_TIMES);
    let source = source.map_err(|reason| run.advise(format!("no MPI times: {reason}.")));
    source.inspect(|source| source.attach(run, MPI_HOOKS)).ok()
}

/// Before Kokkos starts, the program may not have loaded its device's runtime.
fn device_source(run: &Run, is_early: bool) -> Offer {
    if run.global_fences() == Some(true) {
        return Err(format!("{} asks for fences", GLOBAL_FENCES.about.name));
    }
    let source = open_add_on::<dyn DeviceSource>(tools::DEVICE_TIMES)?;
    if is_early { Ok(source) } else { source.probe().map(|()| source) }
}

/// The service of `libkp_NAME.so`, or why there is none.
fn open_add_on<S: ?Sized>(name: &str) -> Result<&'static S, String> {
    AddOn::find(&open_tool(&file_name(name))?)
}

/// The list that has this library at `load_seq`, or none.
fn own_list(run: &Run, load_seq: usize) -> Vec<String> {
    let this = this_library_path();
    let names_us = |entries: &Vec<String>| {
        let library = entries.get(load_seq).and_then(Library::already_open);
        library.and_then(|library| path_of(library.address(SYMBOL)?)) == this
    };
    let lists = list::candidates(run.command(), run.interface_version);
    lists.iter().map(|list| list::entries(list)).find(names_us).unwrap_or_default()
}

/// The first entry of Kokkos's list that is not one of these tools of ours. Only a library with
/// such a name is opened: kokkos-tools has the same names.
pub fn first_tool_outside(names: &[&str], interface_version: u64) -> Option<String> {
    let lists = list::candidates(&process::command_line(), interface_version);
    let is_among = |entry: &String| {
        tools::library_name(base_name(entry)).is_some_and(|name| names.contains(&name))
            && open_tool(entry).is_ok_and(|library| Entry::find(&library).is_some())
    };
    let mut entries = lists.iter().flat_map(|list| list::entries(list));
    entries.find(|entry| !is_among(entry)).map(|entry| base_name(&entry).to_owned())
}

fn advise_of_missing_tools(run: &Run, entries: &[String], seen: &[String]) {
    let is_listed = |name| entries.iter().chain(seen).any(|entry| entry.contains(name));
    for tool in &tools::ALL {
        if let Some(variable) = tool.set_switch().filter(|_| !is_listed(tool.name)) {
            let library = Path::new(&entries[0]).with_file_name(file_name(tool.name));
            let (list, tool) =
                (format!("{};{}", library.display(), entries.join(";")), tool.short_name());
            run.advise(format!(
                "{variable} has no effect without the {tool}. Use the list '{list}'"
            ));
        }
    }
}

struct Loader {
    tools: Vec<&'static dyn Tool>,
    ours: Vec<&'static Info>,
    /// The names of our tools, and the identities of the other libraries.
    seen: Vec<String>,
    fences: &'static Fences,
}

impl Loader {
    fn add(&mut self, entry: &str, start: &Start) -> Result<(), String> {
        if self.tools.len() == MAX_TOOLS {
            return Err(format!("a chain holds at most {MAX_TOOLS} tools"));
        }
        let library = open_tool(entry)?;
        if let Some(ours) = Entry::find(&library).transpose()? {
            self.claim(ours.info.name.to_owned())?;
            self.ours.push(ours.info);
            self.tools.extend((ours.start)(start));
        } else {
            let tool = ThirdParty::new(entry, &library).ok_or("it has no Kokkos Tools hooks")?;
            self.claim(library.identity())?;
            self.tools.push(tool.start(start, self.fences));
        }
        Ok(())
    }

    fn claim(&mut self, identity: String) -> Result<(), &'static str> {
        if self.seen.contains(&identity) {
            return Err("it is in the list twice");
        }
        self.seen.push(identity);
        Ok(())
    }
}

/// A bare name is looked for beside the head first, where it is sure to be of the same build.
pub fn open_tool(entry: &str) -> Result<Library, String> {
    let beside = this_library_path().filter(|_| !entry.contains('/'));
    match beside.map(|head| head.with_file_name(entry)).filter(|path| path.is_file()) {
        Some(path) => Library::open(path),
        None => Library::open(entry),
    }
}

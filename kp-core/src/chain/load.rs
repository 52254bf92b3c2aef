//! Opens and starts the libraries that follow the head in the list.

use std::path::Path;

use kp_profile::text::quoted;

use super::foreign::{Foreign, entry_of};
use super::list;
use crate::link::{FINGERPRINT, Link};
use crate::sys::library::{path_of, this_library_path};
use crate::{Gating, Info, Library, Role, Run, Start};

/// Positions in a chain are kept in a byte, and no use needs as many.
const MAX_LINKS: usize = 32;

const FILTER: &str = "kernel_filter";

/// `head` is this library's tool, unless it declined to start.
pub fn start_chain(info: &'static Info, head: Option<&'static dyn Link>, start: &Start) -> Chain {
    let run = start.run;
    let entries = own_list(run, start.load_seq);
    let mut chain =
        Chain { links: Vec::from_iter(head), ours: vec![info], seen: vec![info.name.to_owned()] };
    for (load_seq, entry) in entries.iter().enumerate().skip(start.load_seq + 1) {
        let start = Start { run, load_seq, gating: chain.gating() };
        if let Err(reason) = chain.add(entry, &start) {
            run.say_once(format!("{} is skipped: {reason}", quoted(entry)));
        }
    }
    if let Some(gate) = chain.links.last().filter(|link| link.role() == Role::Gate) {
        let name = gate.name();
        run.advise(format!("{name} does nothing, as no tool follows it. Add one after a \";\"."));
    }
    // Behind another head, the variable may be meant for upstream's filter.
    if start.load_seq == 0 && !entries.iter().any(|entry| entry.contains(FILTER)) {
        advise_filter(run, &entries, &chain.seen);
    }
    chain
}

/// The list that has this library at `load_seq`, or none.
fn own_list(run: &Run, load_seq: usize) -> Vec<String> {
    let this = this_library_path();
    let names_us = |entries: &Vec<String>| {
        let library = entries.get(load_seq).and_then(Library::already_open);
        library.and_then(|library| path_of(library.address("kp_link_v1")?)) == this
    };
    let lists = list::candidates(run.command(), run.interface_version);
    lists.iter().map(|list| list::entries(list)).find(names_us).unwrap_or_default()
}

fn advise_filter(run: &Run, entries: &[String], tools: &[String]) {
    let Some(variable) = kp_launch::tools::ALL.iter().find_map(|tool| tool.set_switch()) else {
        return;
    };
    if let Some(first) = entries.first().filter(|_| !tools.iter().any(|tool| tool == FILTER)) {
        let filter = Path::new(first).with_file_name(format!("libkp_{FILTER}.so"));
        let list = format!("{};{}", filter.display(), entries.join(";"));
        run.advise(format!("{variable} has no effect without the filter. Use the list '{list}'"));
    }
}

pub struct Chain {
    /// Every tool that runs, in the order of the list.
    pub links: Vec<&'static dyn Link>,
    /// Our tools in the list, with those that declined to start.
    pub ours: Vec<&'static Info>,
    /// The names of our tools, and the identities of the other libraries.
    seen: Vec<String>,
}

impl Chain {
    fn gating(&self) -> Gating {
        self.links.iter().map(|link| link.gating()).fold(Gating::default(), |all, one| Gating {
            filtered: all.filtered || one.filtered,
            sampled_percent: all.sampled_percent.or(one.sampled_percent),
        })
    }

    fn add(&mut self, entry: &str, start: &Start) -> Result<(), String> {
        if self.links.len() == MAX_LINKS {
            return Err(format!("a chain holds at most {MAX_LINKS} tools"));
        }
        let library = open_tool(entry)?;
        match entry_of(&library) {
            Some(ours) if ours.fingerprint != FINGERPRINT => {
                return Err("it comes from another build of kp than the first library".into());
            }
            Some(ours) => {
                self.claim(ours.info.name.to_owned())?;
                self.ours.push(ours.info);
                self.links.extend((ours.start)(start));
            }
            None => {
                let tool = Foreign::new(entry, &library).ok_or("it has no Kokkos Tools hooks")?;
                self.claim(library.identity())?;
                self.links.push(tool.start(start));
            }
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

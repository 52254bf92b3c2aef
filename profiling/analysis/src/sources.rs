//! The file, line and function that a report gives for each of its rows.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use kp_profile::source::unmarked;
use kp_profile::text::printable;
use kp_profile::{Kind, NameId, Names, Node, NodeId, Source, Summary, View, base_name};

use crate::findings::named;

const MAX_NAMED_MODULES: usize = 3;

/// Empty where it is not known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Location<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: Option<u32>,
    /// How many other locations the row has, which took less time.
    pub others: usize,
}

impl<'a> Location<'a> {
    pub fn of(source: Option<Source>, names: &'a Names) -> Location<'a> {
        match source {
            Some(Source::Line(function, file, line)) => Location {
                function: &names[function],
                file: &names[file],
                line: Some(line),
                others: 0,
            },
            Some(Source::Address(function, ..)) => {
                Location { function: &names[function], ..Location::default() }
            }
            _ => Location::default(),
        }
    }

    /// `app.cpp:42`, or with no line the function.
    pub fn brief(&self) -> String {
        self.counted(match self.line {
            Some(line) => format!("{}:{line}", base_name(self.file)),
            None => self.function.into(),
        })
    }

    /// `app.cpp:42 in solve`.
    pub fn text(&self) -> String {
        Location { file: base_name(self.file), ..*self }.with_folder()
    }

    pub fn with_folder(&self) -> String {
        self.counted(match (self.line, self.function) {
            (Some(line), "") => format!("{}:{line}", self.file),
            (Some(line), function) => format!("{}:{line} in {function}", self.file),
            (None, function) => function.into(),
        })
    }

    /// What follows a name in a sentence.
    pub(crate) fn in_brackets(&self) -> String {
        let text = Location { others: 0, ..*self }.text();
        if text.is_empty() { text } else { format!(" ({text})") }
    }

    fn counted(&self, text: String) -> String {
        let more = (self.others > 0 && !text.is_empty()).then(|| format!(" (+{})", self.others));
        printable(&text).into_owned() + &more.unwrap_or_default()
    }

    /// The name to show beside this location, which says what its mark would.
    pub fn name(&self, kind: Kind, name: &'a str) -> &'a str {
        if self.line.is_some() || kind == Kind::Fence { unmarked(kind, name) } else { name }
    }
}

/// The location of each name of a summary: that of its places which took the most time.
pub struct Locations<'a> {
    names: &'a Names,
    by_name: HashMap<(Kind, NameId), (Source, usize)>,
}

impl<'a> Locations<'a> {
    /// Needs the top-down view.
    pub fn of(Summary { top_down, names, .. }: &'a Summary) -> Locations<'a> {
        let mut seconds = HashMap::<_, f64>::new();
        for (id, source) in top_down.tree.sources() {
            let Node { kind, name, stats, .. } = top_down.tree[id];
            let source = match source {
                Source::Line(..) => source,
                // One line can be at several offsets.
                Source::Address(function, module, _) if !names[function].is_empty() => {
                    Source::Address(function, module, 0)
                }
                _ => continue,
            };
            *seconds.entry(((kind.unfolded(), name), source)).or_default() += stats.seconds;
        }
        let mut longest_first: Vec<_> = seconds.into_iter().collect();
        longest_first.sort_unstable_by_key(|&((_, source), seconds)| (!seconds.to_bits(), source));
        let mut by_name = HashMap::<_, (_, usize)>::new();
        for ((name, source), _) in longest_first {
            by_name.entry(name).and_modify(|known| known.1 += 1).or_insert((source, 0));
        }
        Locations { names, by_name }
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// A place of the call tree has its own; any other node has that of its name.
    pub fn in_view(&self, view: &View, id: NodeId) -> Location<'a> {
        match view.tree.source(id) {
            None => self.at(&view.tree[id]),
            own => Location::of(own, self.names),
        }
    }

    pub fn at(&self, node: &Node) -> Location<'a> {
        self.of_name(node.kind, node.name)
    }

    /// A name for a sentence: in quotes, and then its location.
    pub(crate) fn named(&self, kind: Kind, name: NameId) -> String {
        let location = self.of_name(kind, name);
        named(location.name(kind, &self.names[name])) + &location.in_brackets()
    }

    fn of_name(&self, kind: Kind, name: NameId) -> Location<'a> {
        let (source, others) = self.by_name.get(&(kind.unfolded(), name)).copied().unzip();
        Location { others: others.unwrap_or(0), ..Location::of(source, self.names) }
    }
}

/// Why some rows have no line.
pub fn advice(Summary { top_down, memory, names, .. }: &Summary) -> Vec<String> {
    let (mut bare, mut lost) = (BTreeSet::new(), BTreeSet::new());
    let of_sites = memory.sites.iter().filter_map(|site| site.source);
    for source in top_down.tree.sources().map(|(_, source)| source).chain(of_sites) {
        match source {
            Source::Address(_, module, _) => _ = bare.insert(base_name(&names[module])),
            Source::Lost(module) => _ = lost.insert(&names[module]),
            Source::Line(..) | Source::Stack(_) => {}
        }
    }
    let list = |modules: BTreeSet<&str>| {
        let named: Vec<_> =
            modules.iter().take(MAX_NAMED_MODULES).map(|it| printable(it)).collect();
        let more = Some(modules.len() - named.len()).filter(|&more| more > 0);
        let more = more.map_or(String::new(), |more| format!(" and {more} more"));
        (!named.is_empty()).then(|| named.join(", ") + &more)
    };
    let bare = list(bare).map(|modules| {
        format!(
            "For source lines in {modules}, compile with -g1, which does not change the code, and do not strip."
        )
    });
    let lost = list(lost).map(|modules| {
        format!("No source lines from {modules}: rebuilt since the run, or not on this machine.")
    });
    bare.into_iter().chain(lost).collect()
}

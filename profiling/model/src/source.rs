//! Where in the program a kernel, region, copy, fence or allocation comes from.
//!
//! A process records call stacks, and `kp` turns each into a line. The label alone still tells
//! places apart, so where Kokkos gives one name to different calls, the name gets a mark:
//!
//! ```text
//! main()::<lambda(int)> @ 17            as recorded, with the number of the stack
//! main()::<lambda(int)> @ app.cpp:42    once that is resolved
//! ```

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Kind, Module, NameId, Names, Profile, base_name};

const MARK: &str = " @ ";
/// How the names of Kokkos's own fences start, and those of fences that were given none.
const KOKKOS_FENCES: [&str; 3] = ["Kokkos::", "HostSpace", "SharedAllocationRecord"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// An index into [`CallStacks::stacks`].
    Stack(u32),
    /// The function, the file and the line.
    Line(NameId, NameId, u32),
    /// With no debug information: the function, which is empty in stripped code, the module and the
    /// offset in it.
    Address(NameId, NameId, u32),
    /// The module that had gone or been rebuilt before its lines were read.
    Lost(NameId),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallStacks {
    pub modules: Vec<Module>,
    /// Return addresses, innermost first, each as the index of a module and an offset in it.
    pub stacks: Vec<Vec<(u32, u64)>>,
}

/// Whether Kokkos gives this name to calls that have nothing to do with each other.
pub fn is_anonymous(kind: Kind, name: &str) -> bool {
    match kind {
        Kind::Fence => KOKKOS_FENCES.iter().any(|start| name.starts_with(start)),
        // Other compilers than GCC number their lambdas.
        _ => kind.is_kernel() && name.contains('(') && name.contains("<lambda("),
    }
}

pub fn marked(name: &str, mark: impl std::fmt::Display) -> String {
    format!("{name}{MARK}{mark}")
}

/// The name as Kokkos gave it.
pub fn unmarked(kind: Kind, name: &str) -> &str {
    is_anonymous(kind, name).then(|| name.split_once(MARK)).flatten().map_or(name, |it| it.0)
}

/// Whether this is `Kokkos`, or the like of `KokkosBlas`, as in their namespaces and files.
pub fn is_kokkos_library(word: &str) -> bool {
    let parts = ["", "Exp", "Tools", "Blas", "Sparse", "Graph", "Batched", "Kernels", "Lapack"];
    word.strip_prefix("Kokkos").is_some_and(|rest| parts.contains(&rest))
}

impl Source {
    pub(crate) fn renumbered(self, names: impl Fn(NameId) -> NameId) -> Source {
        match self {
            Source::Stack(_) => self,
            Source::Line(function, file, line) => Source::Line(names(function), names(file), line),
            Source::Address(function, module, at) => {
                Source::Address(names(function), names(module), at)
            }
            Source::Lost(module) => Source::Lost(names(module)),
        }
    }

    /// Such as `app.cpp:42`, or `app+0x11a4`.
    fn mark(self, kind: Kind, names: &Names) -> Option<String> {
        match self {
            // Each lambda is a kernel of its own, but fences at many offsets would only be noise.
            Source::Address(function, ..) if kind == Kind::Fence => {
                Some(names[function].to_owned()).filter(|it| !it.is_empty())
            }
            Source::Line(_, file, line) => Some(format!("{}:{line}", base_name(&names[file]))),
            Source::Address(_, module, at) => {
                Some(format!("{}+{at:#x}", base_name(&names[module])))
            }
            Source::Stack(_) | Source::Lost(_) => None,
        }
    }
}

impl Profile {
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let of_sites = self.memory.sites.iter().filter_map(|site| site.source);
        self.tree.sources().map(|(_, source)| source).chain(of_sites)
    }

    /// Checks a profile that came from outside, so that no index in a source is out of range.
    pub fn check_sources(&self) -> Result<(), String> {
        let CallStacks { modules, stacks } = &self.call_stacks;
        let is_sound = |source| match source {
            Source::Stack(index) => (index as usize) < stacks.len(),
            Source::Line(a, b, _) | Source::Address(a, b, _) | Source::Lost(a @ b) => {
                a.index().max(b.index()) < self.names.len()
            }
        };
        let has_module = |&(module, _): &(u32, u64)| (module as usize) < modules.len();
        match self.sources().all(is_sound) && stacks.iter().flatten().all(has_module) {
            true => Ok(()),
            false => Err("a source refers to a name, stack or module that does not exist".into()),
        }
    }

    /// Puts in place of each call stack what `resolve` makes of it. That is told whether the stack
    /// is a region's, and adds the names that it needs.
    pub fn resolved(
        mut self,
        mut resolve: impl FnMut(u32, bool, &mut Names) -> Option<Source>,
    ) -> Profile {
        let Profile { names, tree, memory, .. } = &mut self;
        let mut new_names = HashMap::new();
        for (id, source) in tree.sources().collect::<Vec<_>>() {
            let (Source::Stack(stack), node) = (source, tree[id]) else { continue };
            let source = resolve(stack, node.kind.unfolded() == Kind::Region, names);
            tree.set_source(id, source);
            let plain = unmarked(node.kind, &names[node.name]);
            if plain.len() < names[node.name].len() {
                let mark = source.and_then(|source| source.mark(node.kind, names));
                new_names.insert(node.name, mark.map_or(plain.into(), |at| marked(plain, at)));
            }
        }
        for site in &mut memory.sites {
            if let Some(Source::Stack(stack)) = site.source {
                site.source = resolve(stack, false, names);
            }
        }
        self.call_stacks = CallStacks::default();
        self.with_names(&new_names)
    }

    /// The profile that the same run would have given with no sources recorded.
    pub fn without_sources(mut self) -> Profile {
        let plain = |(id, _)| {
            let (node, name) = (&self.tree[id], &self.names[self.tree[id].name]);
            let plain = unmarked(node.kind, name);
            (plain.len() < name.len()).then(|| (node.name, plain.to_owned()))
        };
        let new_names = self.tree.sources().filter_map(plain).collect();
        self.tree.forget_sources();
        self.memory.sites.iter_mut().for_each(|site| site.source = None);
        self.call_stacks = CallStacks::default();
        self.with_names(&new_names)
    }

    fn with_names(self, new: &HashMap<NameId, String>) -> Profile {
        if new.is_empty() {
            return self;
        }
        self.renamed(|id, name| new.get(&id).map_or(name.into(), |new| Cow::Owned(new.clone())))
    }
}

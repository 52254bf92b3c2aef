//! Finds the program's own call in a stack, past the frames of Kokkos and the standard library.

use hashbrown::HashMap;
use kp_profile::source::{CallStacks, is_kokkos_library};
use kp_profile::{Module, Profile, Source, base_name};

use crate::{Depth, Frame, Symbols};

/// Modules whose file name holds one of these have none of the program's code.
const FOREIGN_MODULES: [&str; 6] =
    ["kokkoscore", "kokkoscontainers", "kokkoskernels", "libkokkos.", "kokkostools", "libkp_"];
const FOREIGN_NAMESPACES: [&str; 3] = ["std", "__gnu_cxx", "desul"];
const STANDARD_HEADERS: [&str; 2] = ["/include/c++/", "/include/g++"];
/// The constructor of such a class opens a region for its caller.
const REGION_CLASSES: [&str; 5] = ["Region", "Guard", "Scope", "Timer", "Monitor"];

/// A region that Python's `ctypes` has opened has no line in any binary.
const PYTHON_CALL_MODULES: [&str; 2] = ["libffi", "_ctypes"];

/// What one return address says.
enum Verdict {
    Foreign,
    Stripped,
    Lost,
    Own { function: String, line: Option<(String, u32)> },
}

/// Resolves the stacks of any number of profiles, and each address only once.
#[derive(Default)]
pub struct Callers {
    pub symbols: Symbols,
    modules: HashMap<Module, usize>,
    /// By module, offset, and whether the stack is a region's.
    verdicts: HashMap<(usize, u64, bool), Verdict>,
}

impl Callers {
    /// The profile with the program's own call in place of each stack.
    pub fn resolve(&mut self, mut profile: Profile) -> Profile {
        let CallStacks { modules, stacks } = std::mem::take(&mut profile.call_stacks);
        let number = |module: &Module| {
            let next = self.modules.len();
            *self.modules.entry(module.clone()).or_insert(next)
        };
        let numbers: Vec<_> = modules.iter().map(number).collect();
        profile.resolved(|stack, is_region, names| {
            // A stripped frame may be Kokkos's or the program's. A function with a name that has
            // called it, in the same module, is the best that can be said.
            let mut stripped = None;
            for &(index, offset) in &stacks[stack as usize] {
                if stripped.is_some_and(|(module, _)| module != index) {
                    break;
                }
                let module = &modules[index as usize];
                if PYTHON_CALL_MODULES.iter().any(|it| module.file_name().starts_with(it)) {
                    return None;
                }
                let key = (numbers[index as usize], offset, is_region);
                let judge = || judge(&mut self.symbols, module, offset, is_region);
                let mut name = |text| names.intern(text);
                return Some(match &*self.verdicts.entry(key).or_insert_with(judge) {
                    Verdict::Foreign => continue,
                    Verdict::Stripped => {
                        stripped.get_or_insert((index, offset));
                        continue;
                    }
                    Verdict::Lost => Source::Lost(name(&module.path)),
                    Verdict::Own { function, line: Some((file, line)) } => {
                        Source::Line(name(function), name(file), *line)
                    }
                    Verdict::Own { function, line: None } => {
                        Source::Address(name(function), name(&module.path), offset as u32)
                    }
                });
            }
            let (index, offset) = stripped?;
            let module = names.intern(&modules[index as usize].path);
            Some(Source::Address(names.intern(""), module, offset as u32))
        })
    }
}

fn judge(symbols: &mut Symbols, module: &Module, return_address: u64, is_region: bool) -> Verdict {
    if FOREIGN_MODULES.iter().any(|name| module.file_name().contains(name)) {
        return Verdict::Foreign;
    }
    let Some(frames) = symbols.frames(module, return_address.saturating_sub(1), Depth::AllLines)
    else {
        return Verdict::Lost;
    };
    let mut own = frames.iter().filter(|frame| !frame.is_foreign()).map(|it| (it.function(), it));
    match own.find(|(function, _)| !(is_region && opens_regions(function))) {
        Some((function, frame)) => Verdict::Own { function, line: frame.line.clone() },
        None if frames.is_empty() => Verdict::Stripped,
        None => Verdict::Foreign,
    }
}

fn opens_regions(function: &str) -> bool {
    let mut parts = function.rsplit("::");
    let name = parts.next().unwrap_or_default();
    parts.next() == Some(name) && REGION_CLASSES.iter().any(|end| name.ends_with(end))
}

impl Frame {
    /// It takes both tests: an inlined function's name may be bare, and a library may have no lines.
    fn is_foreign(&self) -> bool {
        let is_foreign_file = |(path, _): &(String, u32)| {
            let library =
                base_name(path).split_once('_').map(|it| it.0.trim_end_matches(['1', '2', '3']));
            library.is_some_and(is_kokkos_library)
                || STANDARD_HEADERS.iter().any(|it| path.contains(it))
        };
        self.namespace().is_some_and(|it| is_kokkos_library(it) || FOREIGN_NAMESPACES.contains(&it))
            || self.symbol.starts_with("kokkosp_")
            || self.line.as_ref().is_some_and(is_foreign_file)
    }
}

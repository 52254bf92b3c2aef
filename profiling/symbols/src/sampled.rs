//! Names the functions that host samples have met.

use kp_profile::{Functions, Profile};

use crate::{Depth, Symbols};

impl Symbols {
    /// Those of a file that has gone, or has been rebuilt, stay as they are. Returns whether any has
    /// been looked up.
    pub fn name_functions(&mut self, profile: &mut Profile) -> bool {
        let mut has_named = false;
        for Functions { modules, functions } in profile.functions_mut() {
            for function in functions.iter_mut().filter(|it| it.is_unresolved()) {
                let module = modules.get(function.module as usize);
                let Some(frames) =
                    module.and_then(|it| self.frames(it, function.offset, Depth::OwnLines))
                else {
                    continue;
                };
                function.name = Some(frames.last().map(|it| it.function()).unwrap_or_default());
                function.line = frames.last().and_then(|it| it.line.clone());
                has_named = true;
            }
        }
        has_named
    }
}

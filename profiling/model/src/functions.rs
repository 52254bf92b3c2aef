//! Addresses in a process's code. The process writes them, and `kp` gives them names.

use serde::{Deserialize, Serialize};

use crate::{Module, Profile};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    /// Its index in [`Functions::modules`].
    pub module: u32,
    /// 0 where only the module is kept.
    pub offset: u64,
    /// `None` until it has been looked up, and empty if it has no symbol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The file and the line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<(String, u32)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Functions {
    pub modules: Vec<Module>,
    pub functions: Vec<Function>,
}

impl Function {
    pub fn is_unresolved(&self) -> bool {
        self.name.is_none() && self.offset != 0
    }
}

impl Profile {
    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Functions> {
        let sampled = self.host.iter_mut().map(|host| &mut host.code);
        sampled.chain(self.process.last.iter_mut().map(|last| &mut last.stack))
    }
}

impl Functions {
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Returns its index.
    pub fn push(&mut self, module: &Module, offset: u64) -> u32 {
        let known = self.modules.iter().position(|it| it == module);
        self.modules.extend(known.is_none().then(|| module.clone()));
        let module = known.unwrap_or(self.modules.len().saturating_sub(1)) as u32;
        self.functions.push(Function { module, offset, ..Function::default() });
        self.functions.len() as u32 - 1
    }

    /// The file name of a function's module.
    pub fn library_of(&self, function: &Function) -> &str {
        self.modules.get(function.module as usize).map_or("", Module::file_name)
    }
}

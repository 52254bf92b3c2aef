//! An NVTX domain for each kind and label of kernel.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

use kp_core::{Kernel, Kind, LabelCache, lock};
use kp_nvtx::{Domain, Nvtx};

pub struct Domains {
    pub nvtx: Nvtx,
    /// Shared, so that threads use one domain for one name.
    created: Mutex<HashMap<CString, Domain>>,
}

impl Domains {
    pub fn new(nvtx: Nvtx) -> Domains {
        Domains { nvtx, created: Mutex::default() }
    }

    /// Labels past the limit of the thread's cache share the global domain.
    #[inline]
    pub fn of(&self, kernel: &Kernel, cache: &mut LabelCache<Domain>) -> Domain {
        let create = |[label]: [&CStr; 1]| self.create(kernel.kind, label);
        cache.get(kernel.kind as u64, [kernel.label], create).copied().unwrap_or_default()
    }

    fn create(&self, kind: Kind, label: &CStr) -> Domain {
        let name = kp_ranges::domain_name(kind, label);
        let create = |name: &CString| self.nvtx.create_domain(name.as_c_str().into());
        *lock(&self.created).entry(name).or_insert_with_key(create)
    }
}

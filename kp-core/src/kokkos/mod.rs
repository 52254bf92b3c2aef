//! The C interface, towards Kokkos and towards the other libraries of a chain. Only
//! [`crate::export!`] and `libkokkostools` should name what is in here.

mod entry;
pub mod head;
mod hooks;
mod list;
mod load;
mod third_party;
mod users;

pub use entry::{AddOn, Entry};
pub use hooks::{DeviceInfo, Hooks, Interface, Settings};
pub use load::open_tool;
